import picomatch from 'picomatch';

/** In the order in which make looks for them. */
export const MAKEFILES = ['GNUmakefile', 'makefile', 'Makefile'];

/** Make reads these whether or not a recipe mentions them. */
const BUILT_IN = /^(?:SHELL|PATH|VPATH|(?:GNU)?MAKE\w*|\.\w+)$/;
const ASSIGNMENT = /^(?:override\s+)?(?<name>[^\s:#=+?!]+)\s*(?<operator>:{0,3}|[+?!])=(?<value>.*)$/;
const DIRECTIVE = /^(?:[-s]?include|export|unexport|override|vpath|ifn?eq|ifn?def|else|endif)\b(?![-:])/;
const REFERENCE = /\$\$|\$[({](?<name>[\w.-]+)[)}]/g;
const MAX_EXPANSIONS = 1000;

/** `text` is the statement without comments, with its recipe. */
export type Statement = { text: string } & (
  | { kind: 'rule'; targets: string[]; prerequisites: string[]; recipe: string[] }
  | { kind: 'variable'; name: string; value: string; appends: boolean }
  | { kind: 'directive' }
);
type Rule = Extract<Statement, { kind: 'rule' }>;

export interface MakePlan {
  /** The shell commands that `make <goals>` may run. */
  commands: string[];
  /** The text in these statements that has a say in what it does. */
  decisiveIn(statements: Statement[]): string;
}

/** Enough of make's grammar to tell what a target depends on. Nothing is run. */
export function parseMakefile(text: string): Statement[] {
  const statements: Statement[] = [];
  let rule: Rule | undefined;
  let definition: Extract<Statement, { kind: 'variable' }> | undefined;
  const lines = text.replace(/^\uFEFF/, '').replace(/\\\r?\n/g, ' ');
  for (const raw of lines.split(/\r?\n/)) {
    const line = raw.replace(/(?<!\\)#.*/, '').trim();
    if (definition) {
      definition.text += `\n${raw}`;
      if (line === 'endef') definition = undefined;
      else definition.value += `${raw}\n`;
    } else if (rule && raw.startsWith('\t')) {
      rule.text += line && `\n${raw}`;
      rule.recipe.push(raw);
    } else if (line) {
      const statement = parseLine(line);
      statements.push(statement);
      if (statement.kind === 'rule') rule = statement;
      else if (statement.kind === 'variable') [rule, definition] = [undefined, isDefine(line) ? statement : undefined];
      // A conditional may switch off the rest of a recipe.
      else if (rule && /^(?:if|else|endif)/.test(line)) rule.text += `\n${line}`;
    }
  }
  return statements;
}

/** The files that `include` lines name. */
export function includesOf(statements: Statement[]): string[] {
  return statements.flatMap(({ text }) => words(/^[-s]?include\s(?<files>.*)/.exec(text)?.groups?.files ?? ''));
}

export function planMake(statements: Statement[], goals: string[]): MakePlan {
  const values = new Map([
    ['MAKE', 'make'],
    ['CURDIR', '.'],
  ]);
  for (const statement of statements) {
    if (statement.kind !== 'variable') continue;
    const earlier = statement.appends ? values.get(statement.name) : undefined;
    values.set(statement.name, earlier ? `${earlier} ${statement.value}` : statement.value);
  }
  const rules = statements.filter((statement) => statement.kind === 'rule');
  const first =
    values.get('.DEFAULT_GOAL') ?? rules.flatMap((rule) => rule.targets).find((name) => !/^\.|%/.test(name));
  const targets = new Set(goals.length > 0 ? goals : words(first ?? ''));
  const named = rules.map((rule) => ({ rule, makes: matcher(words(expand(rule.targets.join(' '), values))) }));
  const reached = new Set<Statement>();
  for (const target of targets) {
    for (const { rule, makes } of named) {
      if (reached.has(rule) || !makes(target)) continue;
      reached.add(rule);
      for (const name of words(expand(rule.prerequisites.join(' '), values))) targets.add(name);
    }
  }
  const recipes = rules.filter((rule) => reached.has(rule)).flatMap((rule) => rule.recipe);

  for (const statement of statements) if (appliesToAll(statement)) reached.add(statement);
  const variables = statements.filter((statement) => statement.kind === 'variable');
  for (const { text } of reached) {
    const mentioned = new Set(text.match(/\w+(?:[.-]\w+)*/g));
    for (const variable of variables) if (mentioned.has(variable.name)) reached.add(variable);
  }
  function decisiveText(statement: Statement): string[] {
    if (reached.has(statement)) return [statement.text];
    // `.PHONY` grows with every new target, so only its mention of ours counts.
    const phony = statement.kind === 'rule' && statement.targets.includes('.PHONY') ? statement.prerequisites : [];
    return phony.filter((name) => targets.has(name)).sort();
  }
  return {
    commands: recipes.map((line) => expand(line, values).replace(/^[\s@+-]+/, '')),
    decisiveIn: (some) => some.flatMap(decisiveText).join('\n'),
  };
}

function parseLine(text: string): Statement {
  if (isDefine(text)) return { kind: 'variable', text, name: words(text)[1] ?? '', value: '', appends: false };
  const { name, operator, value = '' } = ASSIGNMENT.exec(text.replace(/^export\s+/, ''))?.groups ?? {};
  if (name) return { kind: 'variable', text, name, value: value.trim(), appends: operator === '+' };
  const colon = text.indexOf(':');
  if (colon < 0 || DIRECTIVE.test(text) || /^\$[({]\w+\s/.test(text)) return { kind: 'directive', text };
  const [needs = '', ...recipe] = text.slice(colon + 1).split(';');
  const prerequisites = words(needs.replace(/^:|\|/g, ' '));
  return { kind: 'rule', text, targets: words(text.slice(0, colon)), prerequisites, recipe };
}

function isDefine(line: string): boolean {
  return /^define\s+[^\s:=]/.test(line);
}

function appliesToAll(statement: Statement): boolean {
  if (statement.kind === 'directive') return true;
  if (statement.kind === 'variable') return BUILT_IN.test(statement.name) || /^export\s/.test(statement.text);
  return statement.targets.some((target) => target !== '.PHONY' && /^\.[A-Z_]+$/.test(target));
}

function matcher(targets: string[]): (target: string) => boolean {
  const patterns = targets.filter((name) => name.includes('%')).map((name) => name.replace('%', '*'));
  const matches = picomatch(patterns, { bash: true, dot: true });
  return (target) => targets.includes(target) || matches(target);
}

/** Bounded, since a variable may mention itself. */
function expand(text: string, values: Map<string, string>, budget = { left: MAX_EXPANSIONS }): string {
  return text.replace(REFERENCE, (_reference: string, name: string | undefined) => {
    if (name === undefined) return '$';
    const value = values.get(name);
    return value !== undefined && budget.left-- > 0 ? expand(value, values, budget) : `\${${name}}`;
  });
}

function words(text: string): string[] {
  return text.split(/\s+/).filter(Boolean);
}
