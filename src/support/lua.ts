// Recognises LuaJIT's syntax, which is that of Lua 5.1 with goto and a few more literals. It runs nothing.

interface Token {
  /** The word or sign itself, or "<name>", "<value>" for a number, "<string>" or "<end>". */
  kind: string;
  at: number;
}

const SKIPPED = String.raw`\s+|^#.*|--\[(?<comment>=*)\[[^]*?\]\k<comment>\]|--(?!\[=*\[).*`;
const STRING = String.raw`\[(?<long>=*)\[[^]*?\]\k<long>\]|(?<quote>["'])(?:\\z\s*|\\\r\n|\\[^]|[^\\\r\n])*?\k<quote>`;
const NUMBER = String.raw`\.?\d(?:[eEpP][-+]|[\w.])*`;
const TOKEN = String.raw`(?<skip>${SKIPPED})|(?<text>${STRING})|(?<number>${NUMBER})|(?<word>[\w\x80-\uffff]+)|(?<open>(?:--)?\[=*\[)|\.{2,3}|[=~<>]=|::|[^]`;
const RESERVED =
  /^(and|break|do|else|elseif|end|false|for|function|if|in|local|nil|not|or|repeat|return|then|true|until|while)$/;
const BINARY = "+ - * / % ^ .. == ~= < <= > >= and or".split(" ");
const BLOCK_ENDS = ["end", "else", "elseif", "until", "<end>"];

function tokensOf(source: string): Token[] {
  const tokens: Token[] = [];
  for (const { 0: sign, index: at, groups: { skip, text, number, word, open } = {} } of source.matchAll(
    new RegExp(TOKEN, "g"),
  )) {
    const isName = word !== undefined && !RESERVED.test(word);
    if (!skip) tokens.push({ kind: text ? "<string>" : number ? "<value>" : isName ? "<name>" : sign, at });
    // A string or comment that never closes is an error, and what follows it does not matter.
    if (open || sign === '"' || sign === "'") break;
  }
  return [...tokens, { kind: "<end>", at: source.trimEnd().length }];
}

class Stuck {}

class Parser {
  #index = 0;

  constructor(
    private readonly tokens: Token[],
    private readonly source: string,
  ) {}

  peek(ahead = 0): Token {
    return this.tokens[this.#index + ahead] ?? { kind: "<end>", at: this.source.length };
  }

  #take(...kinds: string[]): boolean {
    const isThere = kinds.includes(this.peek().kind);
    if (isThere) this.#index++;
    return isThere;
  }

  #need(...kinds: string[]): void {
    for (const kind of kinds) if (!this.#take(kind)) throw new Stuck();
  }

  #list(item: () => unknown): void {
    do item();
    while (this.#take(","));
  }

  #expressions(): void {
    this.#list(() => this.#expression());
  }

  #expression(closer?: string): void {
    do {
      while (this.#take("not", "-", "#"));
      if (this.#take("function")) this.#function();
      else if (this.#take("{")) this.#table();
      else if (!this.#take("nil", "true", "false", "...", "<value>", "<string>")) this.#chain();
    } while (this.#take(...BINARY));
    if (closer) this.#need(closer);
  }

  #table(): void {
    while (this.peek().kind !== "}") {
      if (this.#take("[")) {
        this.#expression("]");
        this.#need("=");
      } else if (this.peek(1).kind === "=") this.#need("<name>", "=");
      this.#expression();
      if (!this.#take(",", ";")) break;
    }
    this.#need("}");
  }

  #function(): void {
    this.#need("(");
    if (this.peek().kind !== ")") this.#list(() => this.#take("...") || this.#need("<name>"));
    this.#need(")");
    this.block("end");
  }

  #arguments(): boolean {
    if (this.#take("{")) this.#table();
    else if (this.#take("(")) {
      if (this.peek().kind !== ")") this.#expressions();
      this.#need(")");
    } else return this.#take("<string>");
    return true;
  }

  /** A name or brackets, with indexes and calls after it. True where it ends in a call. */
  #chain(): boolean {
    if (this.#take("(")) this.#expression(")");
    else this.#need("<name>");
    for (let isCall = false; ; ) {
      const isMethod = this.#take(":");
      if (isMethod) this.#need("<name>");
      const isCalled = this.#arguments();
      if (isMethod && !isCalled) throw new Stuck();
      if (!isCalled) {
        if (this.#take(".")) this.#need("<name>");
        else if (this.#take("[")) this.#expression("]");
        else return isCall;
      }
      isCall = isCalled;
    }
  }

  #branches(): void {
    do {
      this.#expression("then");
      this.block();
    } while (this.#take("elseif"));
    if (this.#take("else")) this.block();
    this.#need("end");
  }

  #statement(): void {
    const isGoto = this.source.startsWith("goto", this.peek().at) && this.peek(1).kind === "<name>";
    if (this.#take(";", "break")) return;
    if (isGoto) this.#need("<name>", "<name>");
    else if (this.#take("::")) this.#need("<name>", "::");
    else if (this.#take("if")) this.#branches();
    else if (this.#take("do")) this.block("end");
    else if (this.#take("while")) this.#expression();
    else if (this.#take("repeat")) {
      this.block("until");
      this.#expression();
    } else if (this.#take("function")) {
      do this.#need("<name>");
      while (this.#take(".", ":"));
      this.#function();
    } else if (this.#take("local", "for")) this.#declaration();
    else if (!this.#chain()) {
      while (this.#take(",")) this.#chain();
      this.#need("=");
      this.#expressions();
    }
  }

  #declaration(): void {
    const isFunction = this.#take("function");
    this.#list(() => this.#need("<name>"));
    if (isFunction) this.#function();
    else if (this.#take("=", "in")) this.#expressions();
  }

  block(closer?: string): void {
    const isOver = (): boolean => BLOCK_ENDS.includes(this.peek().kind);
    while (!isOver() && !this.#take("return")) {
      const isLoop = ["while", "for"].includes(this.peek().kind);
      this.#statement();
      // The body of a loop is read as the next statement.
      if (isLoop && this.peek().kind !== "do") throw new Stuck();
    }
    if (!isOver() && this.peek().kind !== ";") this.#expressions();
    this.#take(";");
    if (closer) this.#need(closer);
  }
}

/** The line of the first syntax error. Undefined where there is none, or the source nests too deep to tell. */
export function luaSyntaxErrorLine(source: string): number | undefined {
  const parser = new Parser(tokensOf(source), source);
  try {
    parser.block("<end>");
    return undefined;
  } catch (thrown) {
    return thrown instanceof Stuck ? source.slice(0, parser.peek().at).split("\n").length : undefined;
  }
}
