// Maps objects to transaction ids. The key is an object's number, so no object is kept alive. Ids that have long been
// unused are dropped, so memory is bounded.
class dvlens_trace_ids;
  localparam int GENERATION = 20_000;

  typedef struct {
    string id;
    int children;
  } entry_t;

  local static entry_t recent[int], older[int];
  local static longint made;

  // Returns the object's id, or an empty string if it has none.
  static function string of(uvm_object item);
    int key;
    if (item == null) return "";
    key = item.get_inst_id();
    if (!recent.exists(key)) begin
      if (!older.exists(key)) return "";
      keep(key, older[key]);
    end
    return recent[key].id;
  endfunction

  static function void set(uvm_object item, string id);
    entry_t entry;
    entry.id = id;
    entry.children = 0;
    keep(item.get_inst_id(), entry);
  endfunction

  // Makes an id such as `17`, or `17.2` for the second child of a parent that has an id.
  static function string make(uvm_object parent = null);
    string parent_id = of(parent);
    int key;
    if (parent_id == "") begin
      made++;
      return $sformatf("%0d", made);
    end
    key = parent.get_inst_id();
    recent[key].children += 1;
    return $sformatf("%s.%0d", parent_id, recent[key].children);
  endfunction

  local static function void keep(int key, entry_t entry);
    if (recent.size() >= GENERATION) begin
      older = recent;
      recent.delete();
    end
    recent[key] = entry;
  endfunction
endclass
