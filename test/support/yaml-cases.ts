/** A document's `spec`, and the value that kubectl reads from it. test/live holds these to the real kubectl. */
export const READINGS: [string, unknown][] = [
  [
    "{a: yes, b: No, c: on, d: OFF, e: y, f: 'yes', g: oN}",
    { a: true, b: false, c: true, d: false, e: true, f: "yes", g: "oN" },
  ],
  [
    "{a: 010, b: 0o17, c: 0x1F, d: 0b11, e: 1_000, f: 08, g: -010, h: +5}",
    { a: 8, b: 15, c: 31, d: 3, e: 1000, f: 8, g: -8, h: 5 },
  ],
  ["{a: 1.0, b: .5, c: 1e3, d: 1., e: 12e4567, f: 1.2.3}", { a: 1, b: 0.5, c: 1000, d: 1, e: "12e4567", f: "1.2.3" }],
  [
    "\n  a: 2026-01-31\n  b: 2026-01-31T12:00:00Z\n  c: 1:30",
    { a: "2026-01-31", b: "2026-01-31T12:00:00Z", c: "1:30" },
  ],
  ["{a: ~, b: null, c: Null, d: '', e: <<}", { a: null, b: null, c: null, d: "", e: "<<" }],
  ["{on: 1, 80: 2, 010: 3}", { true: 1, 80: 2, 8: 3 }],
  ["{a: 1, a: 2}", { a: 2 }],
  ["{a: !!str 5, b: !!int '5', c: !custom text}", { a: "5", b: 5, c: "text" }],
  ["{base: &b {p: 1, q: 1}, c: {<<: *b, q: 2}}", { base: { p: 1, q: 1 }, c: { p: 1, q: 2 } }],
  ["{base: &b {p: 1}, c: {p: 2, <<: *b}}", { base: { p: 1 }, c: { p: 1 } }],
  ["{a: &a {p: 1}, b: &b {p: 2, q: 2}, c: {<<: [*a, *b]}}", { a: { p: 1 }, b: { p: 2, q: 2 }, c: { p: 1, q: 2 } }],
  ["{a: &a {p: 1}, b: &b {q: 2}, c: {<<: *a, <<: *b}}", { a: { p: 1 }, b: { q: 2 }, c: { p: 1, q: 2 } }],
  ["\n  a: b\t# c\n  d: e\n   \t\n  f: g", { a: "b", d: "e", f: "g" }],
  ["{'<<': 1}", { "<<": 1 }],
  [
    "\n  a: '{{ one }}'\n  b: |\n    {{ two }}\n    \tthree\n  # {{ four }}\n  c: up {{ $five }}",
    { a: "{{ one }}", b: "{{ two }}\n\tthree\n", c: "up {{ $five }}" },
  ],
  ["\n  a:\tone\n  b: [1,\n  \t2]", { a: "one", b: [1, 2] }],
  ['\n  a: "one\ntwo"\n  b: [1,\n2]', { a: "one two", b: [1, 2] }],
];

export const documentWith = (spec: string): string =>
  `apiVersion: example.org/v1\nkind: Thing\nmetadata: {name: a}\nspec: ${spec}\n`;
