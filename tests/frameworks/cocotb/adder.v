`timescale 1ns / 1ps
// The sum has nine bits at most, so the carry is lost at greater widths.
module adder #(parameter WIDTH = 8) (input [WIDTH-1:0] a, input [WIDTH-1:0] b, output [8:0] sum);
  assign sum = a + b;
  always @(a) if (a == 77) $display("ERROR: operand 77 is reserved");
endmodule
