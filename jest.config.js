/** @type {import('jest').Config} */
export default {
  roots: ['<rootDir>/tests'],
  testMatch: ['**/*.test.ts'],
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': '<rootDir>/tests/support/jest-transform.js' },
  resolver: '<rootDir>/tests/support/jest-resolver.cjs',
  reporters: ['default', '<rootDir>/tests/support/jest-skip-reporter.js'],
  testTimeout: 120_000,
  // Wasm memories and compiled code pile up in a worker that runs many files.
  workerIdleMemoryLimit: '1GB',
  maxWorkers: 2,
};
