import js from "@eslint/js";
import globals from "globals";

const markupSinks = ["innerHTML", "outerHTML", "insertAdjacentHTML", "write"].map((property) => ({
  property,
  message: "Names are untrusted: add them as text.",
}));

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error", "no-eval": "error" } },
  {
    files: ["src/export/*/assets/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      "max-lines": ["error", 400],
      "no-restricted-properties": ["error", ...markupSinks],
    },
  },
  {
    files: ["tests/browser/*.js", "tests/e2e/support/*.js"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
];
