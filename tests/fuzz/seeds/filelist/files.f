// The design
+incdir+rtl+"more rtl" +define+FAST=1+SMALL
-y rtl +libext+.sv -v cells.v
-F files.f
$(HOME)/soc.sv /* top */ ${HOME}/bus.sv
