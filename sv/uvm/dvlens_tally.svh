// Counts reports by severity and id, and finds those that exceed the repeat limit.
class dvlens_tally;
  // Zero means no limit.
  local int most_repeats;
  // Keyed by the severity's digit and the id, and `repeats` by the component too.
  local int reported[string], hidden[string], repeats[string];
  local int by_severity[4];

  function new(int most_repeats);
    this.most_repeats = most_repeats;
  endfunction

  // Returns how far past the limit this report is, or zero. A fatal never is.
  function int count(uvm_severity severity, string id, string reporter);
    string key = $sformatf("%0d%s", severity, id);
    int times;
    by_severity[severity]++;
    reported[key] = reported.exists(key) ? reported[key] + 1 : 1;
    if (most_repeats == 0 || severity == UVM_FATAL || id == "UVM/REPORT/SERVER") return 0;
    reporter = {key, "\n", reporter};
    times = repeats.exists(reporter) ? repeats[reporter] + 1 : 1;
    repeats[reporter] = times;
    if (times <= most_repeats) return 0;
    hidden[key] = hidden.exists(key) ? hidden[key] + 1 : 1;
    return times - most_repeats;
  endfunction

  function int errors();
    return by_severity[UVM_ERROR] + by_severity[UVM_FATAL];
  endfunction

  // The counts as fields of the end record.
  function string fields();
    string list = "";
    foreach (reported[key]) begin
      list = dvlens_json_append(list, $sformatf("{\"id\":%s,\"sev\":\"%s\",\"count\":%0d,\"hidden\":%0d}",
                                                dvlens_json_text(id_in(key)), severity_in(key), reported[key],
                                                hidden_of(key)));
    end
    return $sformatf(",\"errors\":%0d,\"warnings\":%0d,\"ids\":[%s]", errors(), by_severity[UVM_WARNING], list);
  endfunction

  // Returns a line for each id, with the most severe last, where it is seen first.
  function string rows();
    string text = "";
    foreach (reported[key]) begin
      string severity = severity_in(key);
      text = {text, $sformatf("\n  | %8d  %-7s  %s", reported[key], severity.tolower(), id_in(key))};
      if (hidden_of(key) > 0) text = {text, $sformatf(" (%0d not shown)", hidden_of(key))};
    end
    return text;
  endfunction

  local function int hidden_of(string key);
    return hidden.exists(key) ? hidden[key] : 0;
  endfunction

  local static function string id_in(string key);
    return key.substr(1, key.len() - 1);
  endfunction

  local static function string severity_in(string key);
    return dvlens_severity_name(dvlens_severity_e'(int'(key[0]) - int'("0")));
  endfunction
endclass
