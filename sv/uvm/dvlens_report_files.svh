// The files of +DVLENS_SEV_FILE=SEVERITY,FILE and +DVLENS_ID_FILE=GLOB,FILE. UVM's own file settings are not touched.
class dvlens_report_files;
  // One entry for each plusarg. A report goes to the file if it has at least that severity and its id matches.
  local uvm_severity least[$];
  local string globs[$];
  local int files[$];
  local int file_by_path[string];

  function new();
    dvlens_settings::texts_t by_severity = dvlens_settings::every("DVLENS_SEV_FILE");
    dvlens_settings::texts_t by_id = dvlens_settings::every("DVLENS_ID_FILE");
    string choice, path;
    foreach (by_severity[i]) begin
      dvlens_settings::split("DVLENS_SEV_FILE", by_severity[i], choice, path);
      add(severity_named(choice), "*", path);
    end
    foreach (by_id[i]) begin
      dvlens_settings::split("DVLENS_ID_FILE", by_id[i], choice, path);
      add(UVM_INFO, choice, path);
    end
  endfunction

  function bit is_empty();
    return files.size() == 0;
  endfunction

  function void write(uvm_severity severity, string id, string place, string comp, string text);
    bit is_written[int];
    foreach (files[i]) begin
      if (severity < least[i] || is_written.exists(files[i]) || !dvlens_glob_matches(globs[i], id)) continue;
      is_written[files[i]] = 1;
      $fdisplay(files[i], "%s %s@ %0t: %s [%s] %s", severity.name(), place, $realtime, comp, id, text);
      if (severity != UVM_INFO) $fflush(files[i]);
    end
  endfunction

  local function void add(uvm_severity severity, string glob, string path);
    if (!file_by_path.exists(path)) begin
      int file = dvlens_create(path);
      // This line tells dvlens that the file is not a run of its own.
      $fdisplay(file, "dvlens: an excerpt of this run's reports");
      $fflush(file);
      file_by_path[path] = file;
    end
    least.push_back(severity);
    globs.push_back(glob);
    files.push_back(file_by_path[path]);
  endfunction

  local static function uvm_severity severity_named(string word);
    for (int level = 0; level < 4; level++) begin
      string name = dvlens_severity_name(dvlens_severity_e'(level));
      if (word.toupper() == name || word.toupper() == {"UVM_", name}) return uvm_severity'(level);
    end
    $fatal(1, "dvlens: +DVLENS_SEV_FILE: \"%s\" is not info, warning, error or fatal", word);
    return UVM_FATAL;
  endfunction
endclass
