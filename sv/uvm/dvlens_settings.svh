// Reads plusargs. One that is not understood stops the simulation, since a run that ignores it would mislead.
class dvlens_settings;
  typedef string texts_t[$];

  static function real number(string name, real absent);
    string text = dvlens_plusarg(name);
    int digits = 0, points = 0;
    if (!$test$plusargs({name, "="})) return absent;
    foreach (text[i]) begin
      if (text[i] inside {["0" : "9"]}) digits++;
      if (text[i] == ".") points++;
    end
    if (digits == 0 || points > 1 || digits + points != text.len())
      $fatal(1, "dvlens: +%s=%s must be a plain number, such as 1000", name, text);
    return text.atoreal();
  endfunction

  // The text of each `+NAME=` that is given.
  static function texts_t every(string name);
    uvm_cmdline_processor line;
    texts_t values;
    if (!$test$plusargs({name, "="})) return values;
    line = uvm_cmdline_processor::get_inst();
    // Without its DPI code, UVM sees no arguments.
    if (line.get_arg_values({"+", name, "="}, values) == 0) values.push_back(dvlens_plusarg(name));
    return values;
  endfunction

  // Splits a plusarg's text at its first comma.
  static function void split(string name, string text, output string left, output string right);
    for (int i = 1; i < text.len() - 1; i++) begin
      if (text[i] == ",") begin
        left  = text.substr(0, i - 1);
        right = text.substr(i + 1, text.len() - 1);
        return;
      end
    end
    $fatal(1, "dvlens: +%s=%s needs two parts with a comma between", name, text);
  endfunction

  // Returns an empty string if the simulator does not report it.
  static function string seed();
`ifdef VERILATOR
    return $sformatf("%0d", $get_initial_random_seed());
`elsif VCS
    return $sformatf("%0d", $unsigned($get_initial_random_seed()));
`else
    uvm_cmdline_processor line = uvm_cmdline_processor::get_inst();
    string words[$];
    line.get_args(words);
    for (int i = 1; i < words.size(); i++)
      if ((words[i-1] == "-sv_seed" || words[i-1] == "-svseed") && words[i] != "random") return words[i];
    return "";
`endif
  endfunction

  static function string tool_version();
    uvm_cmdline_processor line = uvm_cmdline_processor::get_inst();
    if (line.get_tool_name() == "?") return "";
    return {line.get_tool_name(), " ", line.get_tool_version()};
  endfunction
endclass
