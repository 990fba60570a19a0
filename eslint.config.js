import js from "@eslint/js";
import globals from "globals";

const MARKUP_PROPERTIES = [
  "innerHTML",
  "outerHTML",
  "insertAdjacentHTML",
  "setHTMLUnsafe",
  "parseHTMLUnsafe",
  "createContextualFragment",
  "parseFromString",
  "srcdoc",
];
const message = "Users' text must stay text. Build elements with h() from dom.js.";

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      "array-callback-return": "error",
      // `== null` is the short way to test for both null and undefined.
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-shadow": ["error", { hoist: "all" }],
      "no-var": "error",
      "prefer-const": "error",
      // Browsers define these on `window`, so no-undef would miss a forgotten variable or import.
      "no-restricted-globals": [
        "error",
        "close",
        "event",
        "length",
        "name",
        "open",
        "status",
        "top",
      ],

      // Names and notes come from users, so nothing may parse a string as markup or run it as code.
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-new-func": "error",
      "no-script-url": "error",
      "no-restricted-properties": [
        "error",
        ...MARKUP_PROPERTIES.map((property) => ({ property, message })),
        { object: "document", property: "write", message },
        { object: "document", property: "writeln", message },
      ],
      // no-restricted-properties does not see Object.assign(element, { innerHTML: text }).
      "no-restricted-syntax": [
        "error",
        {
          selector: `ObjectExpression > Property[key.name=/^(${MARKUP_PROPERTIES.join("|")})$/]`,
          message,
        },
      ],
    },
  },
];
