# Rebuilds what a changed variable affects.
#
# A setting is a variable whose value is kept in the file $(BUILD)/settings/NAME. That file is
# written only when the value differs from the last build's. So a target that has
# `$(call settings,NAME...)` among its prerequisites is rebuilt when one of those variables changes.
# A setting must not have a target-specific value.

SETTINGS :=
settings = $(eval SETTINGS += $(1))$(addprefix $(BUILD)/settings/,$(1))

.PHONY: FORCE
$(BUILD)/settings/%:
	@mkdir -p $(@D)
	@printf '%s\n' '$(subst ','\'',$(strip $($*)))' >$@

RECORDED_SETTINGS := $(notdir $(wildcard $(BUILD)/settings/*))
recorded_value = $(strip $(file <$(BUILD)/settings/$(1)))
are_equal = $(and $(findstring x$(1),x$(2)),$(findstring x$(2),x$(1)))
has_recorded_value = $(call are_equal,$(strip $($(1))),$(call recorded_value,$(1)))

# sudo drops the variables and the PATH that the user built with, which would make `sudo make
# install` rebuild everything as root. So it starts from the recorded values, and counts a setting
# as changed only if the command line gives it another value.
ifeq ($(and $(SUDO_USER),$(MAKECMDGOALS)),install)
$(foreach name,$(RECORDED_SETTINGS),$(eval $(name) := $$(call recorded_value,$(name))))
is_unchanged = $(or $(filter-out command line,$(origin $(1))),$(has_recorded_value))
else
is_unchanged = $(has_recorded_value)
endif

# The files to write: those that are missing, and those whose variable has changed.
changed_settings = $(addprefix $(BUILD)/settings/,$(filter-out \
    $(foreach name,$(RECORDED_SETTINGS),$(if $(call is_unchanged,$(name)),$(name))), \
    $(sort $(SETTINGS))))
