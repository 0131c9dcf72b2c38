// A source of one metric. Any class can be one, a scoreboard included. It must not change what it observes.
interface class metrics_probe;
  pure virtual function string name();
  // `counter`, `gauge` or `histogram`.
  pure virtual function string mtype();
  // The sample's value as JSON. An empty string skips the sample.
  pure virtual function string sample_json();
endclass
