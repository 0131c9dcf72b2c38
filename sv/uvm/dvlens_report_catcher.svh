// The last catcher: counts each report, writes it to the sidecar and the report files, and hides excess repeats.
class dvlens_report_catcher extends dvlens_catcher;
  // JSON readers hold larger integers inexactly.
  localparam uvm_bitstream_t EXACT = 64'd1 << 53;

  dvlens_tally tally;
  local dvlens_report_files files;

  function new();
    super.new("dvlens_report_catcher");
    tally = new($rtoi(dvlens_settings::number("DVLENS_MAX_REPEATS", 0)));
    files = new;
  endfunction

  virtual function action_e catch();
    int excess;
    if (is_silenced()) return THROW;
    dvlens_activity::signs_of_life++;
    excess = tally.count(get_severity(), get_id(), reporter_name());
    if (excess == 0 || get_severity() == UVM_ERROR) record();
    if (excess == 1) begin
      set_message("repeated too often; the rest are counted but not shown");
      if (get_severity() != UVM_ERROR) record();
    end else if (excess > 1) begin
      // Hooks have run by now. This action only keeps the report in UVM's counts.
      set_action(get_action() & ~(uvm_action'(UVM_DISPLAY) | uvm_action'(UVM_LOG)) | uvm_action'(UVM_CALL_HOOK));
    end
    return THROW;
  endfunction

  local function void record();
    string txn_id = "", fields = "", place = "";
    if (!files.is_empty()) begin
      if (get_fname() != "") place = $sformatf("%s(%0d) ", get_fname(), get_line());
      files.write(get_severity(), get_id(), place, comp(), get_message());
    end
    if (!dvlens_is_on()) return;
    if (get_severity() != UVM_INFO) txn_id = dvlens_trace::in_hand(get_client());
    if (get_fname() != "") fields = $sformatf(",\"file\":\"%s\",\"line\":%0d", dvlens_escaped(get_fname()), get_line());
    add_elements(txn_id, fields);
    dvlens_log(dvlens_severity_e'(int'(get_severity())), get_id(), comp(), get_message(), txn_id, get_verbosity(),
               fields);
  endfunction

  // Values attached with `uvm_message_add_int and similar macros become fields of the record.
  local function void add_elements(inout string txn_id, inout string fields);
    uvm_report_message_element_container container = get_element_container();
    uvm_report_message_element_base elements[$];
    if (container.size() == 0) return;
    dvlens_random_guard::hold();
    elements = container.get_elements();
    foreach (elements[i]) begin
      bit is_number;
      string text = text_of(elements[i], is_number), name = elements[i].get_name();
      if (name == "txn_id") txn_id = text;
      else if (is_number) fields = {fields, dvlens_json_field(name, text)};
      else fields = {fields, dvlens_text_field(name, text)};
    end
    dvlens_random_guard::restore();
  endfunction

  local static function string text_of(uvm_report_message_element_base element, output bit is_number);
    uvm_report_message_int_element number;
    uvm_report_message_string_element text;
    uvm_report_message_object_element holder;
    is_number = 0;
    if ($cast(text, element)) return text.get_value();
    if ($cast(holder, element) && holder.get_value() != null) begin
      uvm_object held = holder.get_value();
      return held.convert2string();
    end
    if ($cast(number, element)) begin
      uvm_radix_enum radix;
      int size;
      uvm_bitstream_t value = number.get_value(size, radix), past_top = uvm_bitstream_t'(1) << size;
      longint sign = 1;
      value &= past_top - 1;
      if (radix == UVM_DEC && value[size-1] === 1'b1) begin
        sign  = -1;
        value = past_top - value;
      end
      is_number = !$isunknown(value) && value < EXACT;
      if (is_number) return $sformatf("%0d", sign * longint'(value));
      if (sign < 0) return $sformatf("-'h%0h", value);
      return $sformatf("'h%0h", value);
    end
    return "";
  endfunction
endclass
