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
json = "$$SHARED/json-$(CXX_TYPE)-$(CXX_MAJOR).o"

# The library carries its own C++ runtime where it can, and shows only its one function.
runtime := $(if $(wildcard $(shell $(CXX) -print-file-name=libstdc++.a)),-static-libstdc++ -static-libgcc)
link = $(CXX) $(LDFLAGS) -O$(O) -shared -fPIC -pthread $(runtime) -Wl,-S,-z,defs \
  -Xlinker --version-script -Xlinker "$$WORK/exports" -o "$$WORK/library.so" "$$WORK/library.o" $(json)

# A CmdStan built from source has solvers that cannot go into a shared library. If the program
# needs them, the first link fails, and they are compiled again.
solvers = -x c -w $(CPPFLAGS_SUNDIALS) $(INC_SUNDIALS) \
  -include $(SUNDIALS)/include/stan_sundials_printf_override.hpp \
  $(patsubst %.o,%.c,$(sort $(SUNDIALS_CVODES) $(SUNDIALS_IDAS) $(SUNDIALS_KINSOL) $(SUNDIALS_NVECSERIAL)))

# A goal on the command line would have CmdStan bring its own dependency files up to date.
.DEFAULT_GOAL := bann-library
.PHONY: bann-library
bann-library:
	test -f $(json) || { $(compile) -O1 "$$WRAPPER/json.hpp" -o "$$WORK/json.o" && mv "$$WORK/json.o" $(json); }
	$(compile) -I "$$WORK" "$$WRAPPER/wrapper.hpp" -o "$$WORK/library.o"
	echo '{ global: bann_stan_interface; local: *; };' >"$$WORK/exports"
	$(link) $(SUNDIALS_TARGETS) 2>/dev/null || $(link) $(solvers)
