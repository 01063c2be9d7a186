import js from '@eslint/js';
import typescript from 'typescript-eslint';

export default typescript.config(
  { ignores: ['build/', 'dist/', '**/node_modules/', 'tests/**/fixtures/'] },
  {
    files: ['**/*.ts'],
    extends: [js.configs.recommended, ...typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { project: './tsconfig.lint.json' } },
    rules: {
      eqeqeq: ['error', 'smart'],
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
      // onnxruntime's types are members of namespaces, such as InferenceSession.SessionOptions.
      '@typescript-eslint/no-namespace': ['error', { allowDeclarations: true }],
      // An async function without an await turns its throws into rejections, which the API relies on.
      '@typescript-eslint/require-await': 'off',
    },
  },
  {
    // Tests pass wrong values on purpose, and read untyped results from other processes.
    files: ['tests/**/*.ts'],
    extends: [typescript.configs.disableTypeChecked],
    languageOptions: { parserOptions: { project: './tsconfig.lint.json' } },
    rules: {
      '@typescript-eslint/explicit-module-boundary-types': 'off',
      '@typescript-eslint/no-explicit-any': 'off',
      '@typescript-eslint/no-floating-promises': 'error',
    },
  },
);
