import js from '@eslint/js';
import globals from 'globals';
import typescript from 'typescript-eslint';

// A layer may import only from the layers before it.
const LAYERS = [
  ...['model', 'fleet', 'numa', 'providers', 'filters', 'weighers', 'scheduler', 'planner', 'engine'],
  ...['store', 'pool', 'service', 'wire', 'formats', 'client', 'kubernetes', 'openstack', 'placement'],
  ...['server', 'cli'],
];
const CORE = LAYERS.slice(0, LAYERS.indexOf('store'));

const noInputOrOutput = {
  regex: '^(node:(?!assert|util$|buffer$)|lmdb|piscina|ws$|msgpackr|pino|prom-client)',
  message: 'The core does no I/O and loads no native addon.',
};

const notInBrowser = { regex: '^(\\.\\./)+console/', message: 'src/console runs only in a browser.' };

const layering = LAYERS.map((layer, index) => {
  const later = LAYERS.slice(index + 1).join('|');
  const upward = { regex: `^(\\.\\./)+(${later})/`, message: `src/${layer} may not import a later layer.` };
  const patterns = [
    notInBrowser,
    ...(later ? [upward] : []),
    ...(CORE.includes(layer) ? [noInputOrOutput] : []),
  ];
  return { files: [`src/${layer}/**/*.ts`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
});

// A browser loads the console's modules as they are, and is served no others.
const browserLayer = {
  files: ['src/console/**/*.ts'],
  rules: {
    '@typescript-eslint/no-import-type-side-effects': 'error',
    '@typescript-eslint/no-restricted-imports': [
      'error',
      {
        patterns: [
          { regex: '^(\\.\\./)+model/', allowTypeImports: true, message: 'The console takes only types.' },
          {
            regex: `^[^.]|^(\\.\\./)+(${LAYERS.slice(1).join('|')})/`,
            message: 'The console imports no package, and no layer but the model.',
          },
        ],
      },
    ],
  },
};

export default [
  { ignores: ['dist', 'src/scheduler/ranking/kernel-bytes.ts'] },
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
  browserLayer,
];
