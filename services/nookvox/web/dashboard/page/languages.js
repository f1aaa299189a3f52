// The names of languages, for showing a voice's language and for searching by it.

// From the Unicode locale data, for the languages of the published voices. Browsers leave out many of these.
const NATIVE_NAMES = {
  af: "Afrikaans", ar: "العربية", bg: "български", bn: "বাংলা", ca: "català", cs: "čeština", cy: "Cymraeg",
  da: "dansk", de: "Deutsch", el: "Ελληνικά", en: "English", es: "español", et: "eesti", eu: "euskara", fa: "فارسی",
  fi: "suomi", fr: "français", gu: "ગુજરાતી", he: "עברית", hi: "हिन्दी", hu: "magyar", hy: "հայերեն", id: "Indonesia",
  is: "íslenska", it: "italiano", ja: "日本語", ka: "ქართული", kk: "қазақ тілі", kn: "ಕನ್ನಡ", ko: "한국어",
  ku: "kurdî (kurmancî)", lb: "Lëtzebuergesch", lt: "lietuvių", lv: "latviešu", ml: "മലയാളം", mr: "मराठी",
  ne: "नेपाली", nl: "Nederlands", no: "norsk", pl: "polski", pt: "português", ro: "română", ru: "русский",
  si: "සිංහල", sk: "slovenčina", sl: "slovenščina", sq: "shqip", sr: "српски", sv: "svenska", sw: "Kiswahili",
  ta: "தமிழ்", te: "తెలుగు", th: "ไทย", tr: "Türkçe", uk: "українська", ur: "اردو", uz: "o‘zbek", vi: "Tiếng Việt",
  zh: "中文",
};

function nameIn(locale, code) {
  try {
    const tag = code.replaceAll("_", "-");
    return new Intl.DisplayNames(locale ?? tag, { type: "language", languageDisplay: "standard" }).of(tag);
  } catch {
    return code; // a user's own voice can give anything
  }
}

const known = new Map();

/** A language's names: in English, in itself, and in the browser's language. */
export function languageNames(code) {
  if (!known.has(code)) {
    const native = NATIVE_NAMES[code.split(/[-_]/)[0]] ?? "";
    known.set(code, [nameIn("en", code), native, nameIn(null, code), nameIn(navigator.language, code)]);
  }
  return known.get(code);
}

/** The text as a search compares it: in lower case, without accents, and with - for _. */
export const folded = (text) => text.normalize("NFD").replace(/\p{Mn}/gu, "").toLowerCase().replaceAll("_", "-");
