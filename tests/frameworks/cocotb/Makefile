SIM = icarus
VERILOG_SOURCES = $(CURDIR)/adder.v
TOPLEVEL = adder
MODULE = adder_tests
include $(shell cocotb-config --makefiles)/Makefile.sim
