import js from '@eslint/js';
import globals from 'globals';
import typescript from 'typescript-eslint';

// A layer may import only from the layers before it.
const LAYERS = [
  ...['model', 'fleet', 'numa', 'filters', 'weighers', 'scheduler'],
  ...['pool', 'store', 'service', 'formats', 'client', 'kubernetes', 'server', 'cli'],
];
const CORE = LAYERS.slice(0, LAYERS.indexOf('pool'));

const noInputOrOutput = {
  regex: '^(node:(?!assert|util$|buffer$)|lmdb|piscina|ws$|msgpackr|pino|prom-client)',
  message: 'The core does no I/O and loads no native addon.',
};

const layering = LAYERS.map((layer, index) => {
  const later = LAYERS.slice(index + 1).join('|');
  const upward = { regex: `^(\\.\\./)+(${later})/`, message: `src/${layer} may not import a later layer.` };
  const patterns = [...(later ? [upward] : []), ...(CORE.includes(layer) ? [noInputOrOutput] : [])];
  return { files: [`src/${layer}/**`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
});

export default [
  { ignores: ['dist'] },
  js.configs.recommended,
  ...typescript.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { rules: { '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }] } },
  {
    files: ['src/**/*.ts'],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/no-misused-promises': 'error',
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
    },
  },
  ...layering,
];
