import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';

import { projectRoot, run } from './process.js';
import type { Toolchain } from './toolchain/toolchain.js';

/** One CMake build folder, under build/. */
export class BuildTree {
  readonly folder: string;

  private constructor(
    name: string,
    private readonly toolchain: Toolchain,
    private readonly settings: Readonly<Record<string, string>>,
  ) {
    this.folder = join(projectRoot, 'build', name);
  }

  static wasm(toolchain: Toolchain): BuildTree {
    const file = join(toolchain.emscripten, 'cmake', 'Modules', 'Platform', 'Emscripten.cmake');
    return new BuildTree('wasm', toolchain, { CMAKE_TOOLCHAIN_FILE: file });
  }

  /** `sanitizers` is the value of -fsanitize. */
  static native(toolchain: Toolchain, sanitizers: string): BuildTree {
    const settings = { CMAKE_CXX_COMPILER: 'clang++', LANEWISE_SANITIZERS: sanitizers };
    return new BuildTree(`native-${sanitizers.replaceAll(',', '-')}`, toolchain, settings);
  }

  /** Native, optimised, and instrumented for libFuzzer. */
  static fuzz(toolchain: Toolchain): BuildTree {
    const { settings } = BuildTree.native(toolchain, 'address,undefined');
    return new BuildTree('native-fuzz', toolchain, { ...settings, LANEWISE_FUZZ: 'ON' });
  }

  /** Sets cache variables. With none, it configures only a new folder, or one made for another toolchain. */
  configure(variables: Readonly<Record<string, string>> = {}): void {
    const settings = { ...this.settings, LANEWISE_HEADERS: this.toolchain.headers };
    const stamp = join(this.folder, 'toolchain.json');
    const identity = JSON.stringify([projectRoot, settings]);
    const current = existsSync(stamp) && readFileSync(stamp, 'utf8') === identity;
    if (current && Object.keys(variables).length === 0) return;
    if (!current) rmSync(this.folder, { recursive: true, force: true });
    const definitions = Object.entries({ ...settings, ...variables }).map(([name, value]) => `-D${name}=${value}`);
    run('cmake', ['-S', '.', '-B', this.folder, '-G', 'Ninja', '-Wno-deprecated', ...definitions], {
      env: this.toolchain.env,
      stdio: ['ignore', 'ignore', 2],
    });
    writeFileSync(stamp, identity);
  }

  build(targets: readonly string[]): void {
    const jobs = process.env.CMAKE_BUILD_PARALLEL_LEVEL ?? String(availableParallelism());
    const quiet = process.stderr.isTTY ? [] : ['--quiet'];
    run('ninja', ['-C', this.folder, '-j', jobs, '-k', '5', ...quiet, ...targets], { env: this.toolchain.env });
  }
}
