// Describes the package's exports and types, one fact to a line, so that whatever is added is only new lines.
import { join } from 'node:path';

import ts from 'typescript';

import { projectRoot } from '../process.js';

const LIBRARY = join(projectRoot, 'js');

function isOurs(declaration: ts.Node): boolean {
  return declaration.getSourceFile().fileName.startsWith(LIBRARY);
}

function isHidden(declaration: ts.Declaration): boolean {
  const name = ts.getNameOfDeclaration(declaration);
  const isPrivate = (ts.getCombinedModifierFlags(declaration) & ts.ModifierFlags.NonPublicAccessibilityModifier) !== 0;
  return isPrivate || (name !== undefined && ts.isPrivateIdentifier(name));
}

class Describer {
  readonly facts = new Set<string>();
  readonly #checker: ts.TypeChecker;
  readonly #printer = ts.createPrinter({ removeComments: true });
  readonly #described = new Set<ts.Symbol>();

  constructor(checker: ts.TypeChecker) {
    this.#checker = checker;
  }

  entryPoint(specifier: string, file: ts.SourceFile): void {
    const module = this.#checker.getSymbolAtLocation(file);
    for (const exported of module ? this.#checker.getExportsOfModule(module) : []) {
      const symbol = this.#resolve(exported);
      const isTypeOnly = exported.declarations?.some(ts.isTypeOnlyImportOrExportDeclaration);
      const kind = symbol.flags & ts.SymbolFlags.Value && !isTypeOnly ? 'value' : 'type';
      this.facts.add(`export ${specifier}: ${kind} ${exported.name}`);
      this.#symbol(symbol);
    }
  }

  #resolve(symbol: ts.Symbol): ts.Symbol {
    return symbol.flags & ts.SymbolFlags.Alias ? this.#checker.getAliasedSymbol(symbol) : symbol;
  }

  #add(place: string, fact: string): void {
    this.facts.add(`type ${place}: ${fact}`);
  }

  #symbol(symbol: ts.Symbol): void {
    const declaration = symbol.declarations?.find(isOurs);
    if (!declaration || this.#described.has(symbol)) return;
    this.#described.add(symbol);
    const { flags } = symbol;
    // A module's own name is its absolute path.
    const name = ts.isSourceFile(declaration) ? 'default' : symbol.name;
    if (ts.isTypeAliasDeclaration(declaration)) this.#type(name, declaration.type);
    if (flags & (ts.SymbolFlags.Class | ts.SymbolFlags.Interface | ts.SymbolFlags.TypeAlias)) {
      const shaped = declaration as ts.ClassDeclaration;
      shaped.typeParameters?.forEach((parameter, i) => this.#add(`${name}<${i}>`, this.#print(parameter)));
      for (const base of shaped.heritageClauses?.flatMap(({ types }) => types) ?? []) {
        if (!this.#checker.getTypeAtLocation(base).symbol.declarations?.some(isOurs)) {
          this.#add(name, `extends ${this.#print(base)}`);
        }
      }
    }
    if (flags & (ts.SymbolFlags.Class | ts.SymbolFlags.Interface)) {
      this.#members(name, this.#checker.getDeclaredTypeOfSymbol(symbol));
    }
    if (ts.isVariableDeclaration(declaration) && declaration.type) this.#type(name, declaration.type);
    else if (flags & ts.SymbolFlags.Value) {
      this.#members(flags & ts.SymbolFlags.Class ? `typeof ${name}` : name, this.#checker.getTypeOfSymbol(symbol));
    }
  }

  /** Inherited ones too, so that moving a member to a base changes nothing. */
  #members(place: string, type: ts.Type): void {
    const needed: string[] = [];
    for (const member of type.getProperties()) {
      const declaration = member.declarations?.find(isOurs);
      if (!declaration || isHidden(declaration)) continue;
      const name = ts.getNameOfDeclaration(declaration)?.getText() ?? member.name;
      const written = (declaration as ts.PropertySignature).type;
      const memberType = this.#checker.getTypeOfSymbol(member);
      const isOptional = (member.flags & ts.SymbolFlags.Optional) !== 0;
      const isReadonly = (ts.getCombinedModifierFlags(declaration) & ts.ModifierFlags.Readonly) !== 0;
      const inner = `${place}.${name}${isOptional ? '?' : ''}`;
      if (!isOptional) needed.push(name);
      if (member.flags & ts.SymbolFlags.Method) this.#members(inner, memberType);
      else if (written) this.#type(inner, written);
      else this.#add(inner, this.#checker.typeToString(memberType));
      if (!isReadonly && member.flags & ts.SymbolFlags.Property) this.#add(inner, 'is writable');
    }
    // Users write these, so a new member that they must give breaks their code.
    if (/(Options|Configuration|Like|Input)$/.test(place)) this.#add(place, `needs { ${needed.sort().join(', ')} }`);
    for (const { keyType, type: value } of this.#checker.getIndexInfosOfType(type)) {
      this.#add(`${place}[${this.#checker.typeToString(keyType)}]`, this.#checker.typeToString(value));
    }
    type.getCallSignatures().forEach((signature, i) => this.#signature(place, i, signature));
    type.getConstructSignatures().forEach((signature, i) => this.#signature(`${place}.new`, i, signature));
  }

  #signature(owner: string, overload: number, signature: ts.Signature): void {
    const declaration = signature.declaration as ts.SignatureDeclaration | undefined;
    if (!declaration || isHidden(declaration)) return;
    const place = overload > 0 ? `${owner}#${overload + 1}` : owner;
    const { parameters, type } = declaration;
    const needed = parameters.filter((each) => !each.questionToken && !each.initializer && !each.dotDotDotToken);
    this.#add(`${place}()`, `needs ${needed.length} argument(s)`);
    parameters.forEach((parameter, i) => {
      const inner = `${place}(${parameter.dotDotDotToken ? '...' : ''}${i + 1})`;
      if (parameter.type) this.#type(inner, parameter.type);
      else this.#add(inner, this.#checker.typeToString(this.#checker.getTypeAtLocation(parameter)));
    });
    if (type) this.#type(`${place}() returns`, type);
  }

  /** As it is written: the order in which the checker lists a union's choices depends on unrelated code. */
  #type(place: string, node: ts.TypeNode): void {
    if (ts.isUnionTypeNode(node)) node.types.forEach((choice) => this.#type(place, choice));
    else if (ts.isParenthesizedTypeNode(node)) this.#type(place, node.type);
    else if (ts.isTypeLiteralNode(node) || ts.isFunctionTypeNode(node)) {
      this.#members(place, this.#checker.getTypeFromTypeNode(node));
    } else this.#add(place, this.#print(node));
  }

  /** Also describes the types that it names, exported or not. */
  #print(node: ts.Node): string {
    const follow = (part: ts.Node): void => {
      const symbol = ts.isTypeReferenceNode(part) && this.#checker.getSymbolAtLocation(part.typeName);
      if (symbol) this.#symbol(this.#resolve(symbol));
      ts.forEachChild(part, follow);
    };
    follow(node);
    return this.#printer.printNode(ts.EmitHint.Unspecified, node, node.getSourceFile()).replace(/\s+/g, ' ');
  }
}

/** `entryPoints` gives the source file of each specifier. */
export function describeTypes(entryPoints: ReadonlyMap<string, string>): string[] {
  const file = ts.readConfigFile(join(projectRoot, 'tsconfig.json'), (path) => ts.sys.readFile(path));
  const { options } = ts.convertCompilerOptionsFromJson((file.config as Record<string, unknown>).compilerOptions, '.');
  // Types from outside are only named, so the large libraries need not be read.
  const program = ts.createProgram([...entryPoints.values()], { ...options, types: [], lib: ['lib.es2023.d.ts'] });
  const describer = new Describer(program.getTypeChecker());
  for (const [specifier, path] of entryPoints) {
    const source = program.getSourceFile(path);
    if (!source) throw new Error(`${specifier} has no source at ${path}.`);
    describer.entryPoint(specifier, source);
  }
  return [...describer.facts];
}
