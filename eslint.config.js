import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";

const page = "cmd/internal/playground/page";
const unlintedModules = "api,autodiff,controls,digits,dom,explain,graph,layout,main,picture,plane,points,sheet,state,training";

export default defineConfig([
  globalIgnores([`${page}/{${unlintedModules}}.js`, "runs"]), // those modules predate this check
  js.configs.recommended,
  { rules: { "eqeqeq": "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" } },
  { files: [`${page}/*.js`, "cmd/internal/playground/static/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["cmd/internal/playground/static/worker.js"], languageOptions: { globals: { ...globals.worker, Go: "readonly" } } },
  { files: ["cmd/internal/playground/testdata/*.js", ".ci/*.mjs"], languageOptions: { globals: globals.nodeBuiltin } },
  // These run in Node.js, and pass functions to a page.
  { files: ["bench/**/*.js"], languageOptions: { globals: { ...globals.nodeBuiltin, ...globals.browser } } },
]);
