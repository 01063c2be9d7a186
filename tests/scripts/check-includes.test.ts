import { expect, test } from '@jest/globals';

import { mayInclude } from '../../scripts/check-includes.js';

test.each([
  ['ops/standard/conv.cpp', 'graph/graph.h', true],
  ['ops/standard/conv.cpp', 'ops/window.h', true],
  ['bindings/module.cpp', 'api/api.h', true],
  ['backends/simd/conv.cpp', 'kernels/gemm.h', true],
  ['kernels/gemm.cpp', 'base/error.h', true],
  ['graph/graph.cpp', 'ops/op.h', false],
  ['formats/import.cpp', 'passes/rewriter.h', false],
  ['runtime/session.cpp', 'kernels/gemm.h', false],
  ['kernels/gemm.cpp', 'graph/graph.h', false],
  ['base/text.cpp', 'base/../ops/op.h', false],
  ['ops/standard/conv.cpp', 'unlisted/folder.h', false],
])('%s including %s is allowed: %s', (file, header, allowed) => {
  expect(mayInclude(file, header)).toBe(allowed);
});
