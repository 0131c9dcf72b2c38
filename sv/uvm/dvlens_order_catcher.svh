// Keeps the library's catchers after the testbench's own, so that they see each report as it will be printed.
class dvlens_order_catcher extends dvlens_catcher;
  local uvm_report_catcher followers[$];
  local bit has_seen_others;

  function new();
    super.new("dvlens_order_catcher");
    uvm_report_cb::add(null, this);
  endfunction

  function void add(uvm_report_catcher follower);
    followers.push_back(follower);
    uvm_report_cb::add(null, follower);
  endfunction

  virtual function action_e catch();
    int place;
    uvm_report_catcher last = uvm_report_cb::get_last(place, get_client());
    if (last != followers[$]) move_followers();
    has_seen_others |= place != followers.size();
    // UVM prints this summary only because the library has made a catcher.
    if (!has_seen_others && get_id() == "UVM/REPORT/CATCHER" && dvlens_session::is_ending) return CAUGHT;
    return THROW;
  endfunction

  // UVM walks the catchers by index, and only those after this one move.
  local function void move_followers();
    dvlens_random_guard::hold();
    foreach (followers[i]) begin
      uvm_report_cb::delete(null, followers[i]);
      uvm_report_cb::add(null, followers[i]);
    end
    dvlens_random_guard::restore();
  endfunction
endclass
