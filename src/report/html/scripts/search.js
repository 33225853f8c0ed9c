// Turns a search, which may be a whole question, into agents and words to look for.

const FILLER = new Set(
  "a an and are at by can do does for happen happens how i if in is it its my of on the to what when which will with".split(" "),
);

/** A row that says one of these things is found by the usual words for it too. @type {[RegExp, string][]} */
const SYNONYMS = [
  [/out of time|time limit|timed.out|timeout/, "timeout hang slow"],
  [/crash|exits 1\b|signal kills/, "crash error fail"],
  [/\bden(y|ies)\b/, "block deny denies denied"],
  [/\bguard\b/, "hook"],
  [/\bshell\b/, "bash command"],
];

/** @param {string} text */
function wordsOf(text) {
  return text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
}

/** A row's text in the form that `matches` takes. @param {string} text */
function searchable(text) {
  const lower = text.toLowerCase();
  const more = SYNONYMS.filter(([pattern]) => pattern.test(lower)).map(([, words]) => words);
  return ` ${[...wordsOf(lower), ...more].join(" ")}`;
}

/** Cuts an ending off, so that "times" finds "time" and "crashes" finds "crash". @param {string} word */
function stem(word) {
  const cut = word.replace(/(ing|ed|es|s)$/, "");
  return cut.length < 3 ? word : cut;
}

/**
 * @param {string} query
 * @param {string[]} names The agents on the page.
 * @returns {{agents: string[], stems: string[]}}
 */
function parseSearch(query, names) {
  let rest = ` ${wordsOf(query).join(" ")} `.replace(/ tim(e|es|ed|ing) out /, " timeout ");
  const agents = [];
  for (const name of names) {
    // "claude code" and "claude" both name claude-code.
    const words = wordsOf(name);
    const spelling = [`${words.join(" ")} cli`, `${words.join(" ")} code`, words.join(" "), words[0]]
      .find((one) => rest.includes(` ${one} `));
    if (!spelling) continue;
    agents.push(name);
    rest = rest.replace(` ${spelling} `, " ");
  }
  return { agents, stems: wordsOf(rest).filter((word) => !FILLER.has(word)).map(stem) };
}

/** Whether each stem starts a word of the text. @type {(text: string, stems: string[]) => boolean} */
const matches = (text, stems) => stems.every((one) => text.includes(` ${one}`));
