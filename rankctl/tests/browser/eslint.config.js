import js from "@eslint/js";
import globals from "globals";

// Paths are from rankctl/, where `npm run lint` runs this. Tests also hold functions that run in the page.
export default [
  js.configs.recommended,
  { languageOptions: { globals: globals.browser } },
  { files: ["tests/**"], languageOptions: { globals: globals.node } },
];
