import { cpSync } from 'node:fs';
import { join } from 'node:path';

import ts from 'typescript';

import { projectRoot } from '../process.js';

/** Writes the entry points' types twice: TypeScript tells CommonJS from ES modules by the folder that they are in. */
export function writeDeclarations(entryPoints: readonly string[], dist: string): void {
  const file = ts.readConfigFile(join(projectRoot, 'tsconfig.json'), (path) => ts.sys.readFile(path));
  const { options } = ts.parseJsonConfigFileContent(file.config, ts.sys, projectRoot);
  const outDir = join(dist, 'types');
  const program = ts.createProgram(entryPoints, {
    ...options,
    noEmit: false,
    noCheck: true,
    declaration: true,
    emitDeclarationOnly: true,
    rootDir: join(projectRoot, 'js'),
    outDir,
  });
  const problem = program.emit().diagnostics.at(0);
  if (problem) throw new Error(ts.flattenDiagnosticMessageText(problem.messageText, '\n'));
  cpSync(outDir, join(dist, 'cjs', 'types'), { recursive: true });
}
