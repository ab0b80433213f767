import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target"] },
  js.configs.recommended,
  { languageOptions: { globals: { ...globals.browser, ...globals.nodeBuiltin } } },
  // These are joined into one script.
  { files: ["crates/fseb-web/page/{page,served,local}.js"], languageOptions: { sourceType: "script" } },
];
