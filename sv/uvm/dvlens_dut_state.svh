// The hook through which a testbench adds the design's state to the failure record, as `dut`.
interface class dvlens_dut_state;
  // Return fields such as {dvlens_text_field("fsm", state.name()), dvlens_number_field("credits", credits)}.
  pure virtual function string dut_fields();
endclass
