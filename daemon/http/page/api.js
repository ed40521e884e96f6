// Questions to the daemon. This file's own address has the token, so relative ones do too.

export const graphName = new URLSearchParams(location.search).get('graph') ?? '';

/** The daemon's answer was an error, with a kind and a message for a person. */
export class Refusal extends Error {
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

/** Empty values are left out, and a list repeats its name. */
export function toQuery(parameters) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) {
    for (const each of [value].flat().filter(Boolean)) query.append(name, each);
  }
  return query;
}

export async function ask(question, parameters = {}, signal = null) {
  const query = toQuery({graph: graphName, ...parameters});
  const response = await fetch(new URL(`api/${question}?${query}`, import.meta.url), {signal});
  if (response.ok) return response.json();
  if (response.headers.get('Content-Type') !== 'application/json') {
    throw new Refusal('http', await response.text());
  }
  const {error, message} = await response.json();
  throw new Refusal(error, message);
}

/** As ask(), but a refusal is an answer: `{refusal}`. */
export async function attempt(question, parameters, signal) {
  try {
    return await ask(question, parameters, signal);
  } catch (failure) {
    if (failure instanceof Refusal) return {refusal: failure.message};
    throw failure;
  }
}

/** The address of this page for another graph. */
export function pageOf(graph) {
  return `/?${toQuery({graph, token: new URL(import.meta.url).pathname.split('/')[1]})}`;
}
