# eslint and tsc, on all JavaScript. They are installed into the build, and nothing else needs Node.
SCRIPT_LINTERS := eslint@9.39.1 @eslint/js@9.39.1 typescript@5.9.3 @types/node@22.19.1
NODE_MODULES := $(BUILD)/lint/node_modules
SCRIPTS = $(foreach end,js cjs mjs,$(call sources,*.$(end)))

$(BUILD)/lint/installed: tests/lint/javascript.mk
	npm install --loglevel error --no-save --no-package-lock --no-audit --no-fund --ignore-scripts \
	    --prefix $(@D) $(SCRIPT_LINTERS)
	@touch $@

.PHONY: lint-js
lint-js: $(BUILD)/lint/installed
	@echo eslint
	@NODE_PATH=$(NODE_MODULES) $(NODE_MODULES)/.bin/eslint --max-warnings 0 \
	    -c tests/lint/eslint.config.cjs $(SCRIPTS)
	@echo tsc
	@$(NODE_MODULES)/.bin/tsc --allowJs --checkJs --strict --noEmit --skipLibCheck \
	    --target es2022 --lib es2022,dom,dom.iterable --module preserve \
	    --typeRoots $(NODE_MODULES)/@types --baseUrl $(NODE_MODULES) $(SCRIPTS)
