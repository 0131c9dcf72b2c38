// Applies +DVLENS_WAIVERS=FILE. The plug-in reads and matches it with the very code that the dvlens commands use.

import "DPI-C" function string dvlens_waivers_load(input string path);
import "DPI-C" function int dvlens_waivers_in_force();
import "DPI-C" function string dvlens_waivers_expired();
import "DPI-C" function string dvlens_waiver_text(input int index);
import "DPI-C" function int dvlens_waiver_find(input int severity, input string id, input string comp,
                                               input string msg);
import "DPI-C" function int dvlens_waiver_severity(input int index, input int severity);
import "DPI-C" function string dvlens_waiver_id(input int index, input string id);
import "DPI-C" function string dvlens_waiver_message(input int index, input string msg);

class dvlens_waiver_catcher extends dvlens_catcher;
  localparam string ID = "DVLENS/WAIVER";

  // For each waiver: the reports that it matched, and the errors among them that no longer count.
  local int hits[], excused[];

  function new(string path);
    string problem;
    super.new("dvlens_waiver_catcher");
    problem = dvlens_waivers_load(path);
    if (problem != "") $fatal(1, "dvlens: %s", problem);
    hits = new[dvlens_waivers_in_force()];
    excused = new[hits.size()];
  endfunction

  virtual function action_e catch();
    uvm_report_object client = get_client();
    int was = int'(get_severity()), index, severity;
    if (is_silenced()) return THROW;
    index = dvlens_waiver_find(was, get_id(), comp(), get_message());
    if (index < 0) return THROW;
    severity = dvlens_waiver_severity(index, was);
    hits[index]++;
    if (was >= int'(UVM_ERROR) && severity < int'(UVM_ERROR)) excused[index]++;
    // This is printed at once, so that the log of a killed run also shows that the waiver was used.
    if (hits[index] == 1) report_hits(index);
    if (severity < 0) return CAUGHT;
    set_id(dvlens_waiver_id(index, get_id()));
    set_message(dvlens_waiver_message(index, get_message()));
    if (severity != was) begin
      set_severity(uvm_severity'(severity));
      set_action(client.get_report_action(get_severity(), get_id()));
    end
    return THROW;
  endfunction

  function void summarise();
    string expired = dvlens_waivers_expired();
    foreach (hits[index]) report_hits(index);
    if (expired != "") announce("DVLENS/EXPIRED", expired);
  endfunction

  local function void report_hits(int index);
    string waiver = dvlens_waiver_text(index);
    announce(ID, $sformatf("hits=%0d excused=%0d %s", hits[index], excused[index], waiver));
    dvlens_write($sformatf(",\"kind\":\"waiver\",\"hits\":%0d,\"excused\":%0d,\"waiver\":%s", hits[index],
                           excused[index], dvlens_json_text(waiver)));
  endfunction
endclass
