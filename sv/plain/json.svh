// JSON text. A list of fields is a string in which each field starts with its comma, so lists join as {a, b}.

// How many bytes the UTF-8 character at `at` has, or 0 if they are not UTF-8.
function automatic int dvlens_utf8_length(input string text, input int at);
  byte unsigned lead, next, low, high;
  int length;
  lead = text[at];
  length = lead < 8'hc2 || lead > 8'hf4 ? 0 : lead < 8'he0 ? 2 : lead < 8'hf0 ? 3 : 4;
  // These bounds rule out overlong forms, surrogates and all past U+10FFFF.
  low = lead == 8'he0 ? 8'ha0 : lead == 8'hf0 ? 8'h90 : 8'h80;
  high = lead == 8'hed ? 8'h9f : lead == 8'hf4 ? 8'h8f : 8'hbf;
  if (at + length > text.len()) return 0;
  for (int i = 1; i < length; i++) begin
    next = text[at+i];
    if (next < low || next > high) return 0;
    low  = 8'h80;
    high = 8'hbf;
  end
  return length;
endfunction

function automatic string dvlens_json_escape(input byte unsigned code);
  case (code)
    8'h09: return "\\t";
    8'h0a: return "\\n";
    8'h22, 8'h5c: return $sformatf("\\%c", code);
    default: return $sformatf("\\u00%h", code);
  endcase
endfunction

// Escapes `text` for use between quotes. A byte that is not UTF-8 is taken as Latin-1.
function automatic string dvlens_escaped(input string text);
  /* verilator no_inline_task */
  string escaped;
  byte unsigned code;
  int length, copied, width;
  escaped = "";
  length  = text.len();
  copied  = 0;
  for (int at = 0; at < length; at++) begin
    code = text[at];
    if (code < 8'h20 || code == 8'h22 || code == 8'h5c || code > 8'h7e) begin
      width = dvlens_utf8_length(text, at);
      if (width > 0) begin
        at += width - 1;
      end else begin
        if (copied < at) escaped = {escaped, text.substr(copied, at - 1)};
        escaped = {escaped, dvlens_json_escape(code)};
        copied  = at + 1;
      end
    end
  end
  if (copied == 0) return text;
  if (copied < length) escaped = {escaped, text.substr(copied, length - 1)};
  return escaped;
endfunction

function automatic string dvlens_json_text(input string text);
  return {"\"", dvlens_escaped(text), "\""};
endfunction

// Fifteen digits hide the rounding of a conversion between time units. JSON has no NaN or infinity.
function automatic string dvlens_json_number(input real value);
  /* verilator no_inline_task */
  if (value > -1.0e308 && value < 1.0e308) return $sformatf("%.15g", value);
  return "null";
endfunction

// Appends an item to a list that is written without its brackets.
function automatic string dvlens_json_append(input string list, input string item);
  if (list == "") return item;
  return {list, ",", item};
endfunction

// One of the library's own fields. It is left out if `text` is empty.
function automatic string dvlens_known_field(input string name, input string text);
  /* verilator no_inline_task */
  if (text == "") return "";
  return $sformatf(",\"%s\":\"%s\"", name, dvlens_escaped(text));
endfunction

// A user's field. If its name would change what the record means, it gets the prefix `user_`.
function automatic string dvlens_json_field(input string name, input string json);
  /* verilator no_inline_task */
  if (name == "run" || name == "ts" || name == "kind" || name == "sev" || name == "id" || name == "comp" ||
      name == "msg" || name == "verbosity" || name == "file" || name == "line" || name == "first_error" ||
      name == "phase" || name == "seq" || name == "last_kinds" || name == "test" || name == "seed")
    return {",\"user_", name, "\":", json};
  return {",", dvlens_json_text(name), ":", json};
endfunction

function automatic string dvlens_text_field(input string name, input string text);
  return dvlens_json_field(name, dvlens_json_text(text));
endfunction

function automatic string dvlens_number_field(input string name, input real value);
  return dvlens_json_field(name, dvlens_json_number(value));
endfunction

// Gathers `fields` into one object, such as `dut`.
function automatic string dvlens_object_field(input string name, input string fields);
  if (fields == "") return "";
  return dvlens_json_field(name, {"{", fields.substr(1, fields.len() - 1), "}"});
endfunction
