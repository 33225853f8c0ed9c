import js from "@eslint/js";

export default [
  js.configs.recommended,
  {
    // The page's scripts share one scope, which only tsc sees whole.
    files: ["src/**/*.js"],
    languageOptions: { sourceType: "script" },
    rules: { "no-undef": "off", "no-unused-vars": ["error", { vars: "local" }] },
  },
  {
    files: ["agents/*/host.js", "ci/npm/*.mjs"],
    languageOptions: { globals: { process: "readonly", URL: "readonly" } },
  },
  {
    files: ["tests/**/*.mjs"],
    languageOptions: { globals: { document: "readonly", innerWidth: "readonly" } },
  },
];
