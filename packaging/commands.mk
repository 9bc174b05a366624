# How recipes print their commands, and how one make starts another.

# `$(call step,CC,FILE)COMMAND` in a recipe makes the target's directory, and runs COMMAND. It
# prints "CC FILE" in place of the command, unless V=1 asks for commands or -s asks for silence.
VERBOSE := $(filter-out 0,$(V))
SILENT := $(findstring s,$(firstword -$(MAKEFLAGS)))
define step
@mkdir -p $(@D)$(if $(VERBOSE)$(SILENT),, && echo '$(1) $(2)')
$(if $(VERBOSE),,@)
endef

# A target that installs packages leaves the building to a second make, because the first one looked
# for headers and compilers before they were installed. The second make uses every core, unless the
# first was given -j.
SUBMAKE_FLAGS = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
