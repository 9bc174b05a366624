const js = require("@eslint/js");

module.exports = [
    js.configs.recommended,
    {
        rules: {
            // tsc checks this, and knows the browser's names.
            "no-undef": "off",
            curly: "error",
            eqeqeq: "error",
            "max-len": ["error", 100],
            "no-shadow": "error",
            "no-var": "error",
            "prefer-const": "error",
            quotes: ["error", "double", { avoidEscape: true }],
            semi: "error",
            // Names are the traced program's own bytes, so nothing may parse text as markup.
            "no-restricted-properties": [
                "error",
                ...["innerHTML", "outerHTML", "insertAdjacentHTML", "write"].map(
                    (property) => ({ property })),
            ],
        },
    },
];
