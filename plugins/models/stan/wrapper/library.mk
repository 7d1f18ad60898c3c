# Builds $WORK/library.so from $WORK/translated.hpp and $WRAPPER/wrapper.hpp, with the compiler and
# flags of the CmdStan in whose folder it is run. It writes nothing there, and keeps what all
# programs share in $SHARED. Only the shell reads these paths, since make cannot take a space.

# conda's CmdStan has a compiler beside it, which CXX names only in an activated environment.
ifeq (default,$(origin CXX))
  CXX := $(firstword $(wildcard ../*-conda-linux-gnu-g++) g++)
endif
override STAN_MPI :=
override STAN_OPENCL :=
include makefile

compile = $(COMPILE.cpp) -w -fPIC -fvisibility=hidden -x c++
# $(call once,OBJECT,COMMAND) makes an object that all programs share.
once = { test -f $(1) || { $(2) -o "$$WORK/part.o" && mv "$$WORK/part.o" $(1); }; }
json = "$$SHARED/json-$(CXX_TYPE)-$(CXX_MAJOR).o"

# CmdStan's own build of the SUNDIALS solvers cannot go into a shared library.
solvers = "$$SHARED/solvers.o"
solver_objects = $(sort $(SUNDIALS_CVODES) $(SUNDIALS_IDAS) $(SUNDIALS_KINSOL) $(SUNDIALS_NVECSERIAL))
compile_solvers = $(CXX) -r -nostdlib -w -O2 -fPIC -DNO_FPRINTF_OUTPUT $(INC_SUNDIALS) \
  -include $(SUNDIALS)/include/stan_sundials_printf_override.hpp \
  $(patsubst %.o,-x c %.c,$(solver_objects))

# The library carries its own C++ runtime where it can, and shows only its one function.
runtime := $(if $(wildcard $(shell $(CXX) -print-file-name=libstdc++.a)),-static-libstdc++ -static-libgcc)
link = $(CXX) $(LDFLAGS) -O$(O) -shared -fPIC -pthread $(runtime) -Wl,-S,-z,defs \
  -Xlinker --version-script -Xlinker "$$WORK/exports" -o "$$WORK/library.so" "$$WORK/library.o" $(json)

# A goal on the command line would have CmdStan bring its own dependency files up to date.
.DEFAULT_GOAL := bann-library
.PHONY: bann-library
bann-library:
	$(call once,$(json),$(compile) -O1 "$$WRAPPER/json.hpp")
	$(compile) -I "$$WORK" "$$WRAPPER/wrapper.hpp" -o "$$WORK/library.o"
	echo '{ global: bann_stan_interface; local: *; };' >"$$WORK/exports"
	$(link) 2>/dev/null || { $(call once,$(solvers),$(compile_solvers)) && $(link) $(solvers); }
