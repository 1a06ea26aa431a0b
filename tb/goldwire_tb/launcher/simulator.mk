# Verilator's makefile, with one precompiled header for all designs in place of one for each.
# LIBRARY_HEADER names it, and the target `library` makes all that designs share.

override VK_PCH_H = $(LIBRARY_HEADER)
override VK_PCH_I_FAST = -include $(LIBRARY_HEADER).fast
override VK_PCH_I_SLOW = -include $(LIBRARY_HEADER).slow

include Vtop.mk

# Verilator gives these no precompiled header.
Vtop__ALL.o verilator.o $(filter gw_tb_%,$(VK_USER_OBJS)): CXXFLAGS += $(VK_PCH_I_FAST)

.PHONY: library
library: $(VK_GLOBAL_OBJS) $(LIBRARY_HEADER).fast.gch
ifeq ($(VM_PARALLEL_BUILDS),1)
library: $(LIBRARY_HEADER).slow.gch
endif
