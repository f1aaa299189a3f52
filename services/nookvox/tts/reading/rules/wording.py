"""What each language needs that the Unicode locale data (CLDR) does not hold.

A noun is written "singular/plural", or once if they are the same. A field that says "pattern" is a regular expression.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Wording:
    """The words and patterns of one language."""

    decimal: str  # 3.5
    dot: str  # 192.168.1.1
    point: str  # version 1.2.3
    per: str
    to: str  # 20-25
    between: tuple[str, str]  # between 20-25
    score: str  # 3-2
    game: str  # pattern: words that show 2-3 to be a score, and no range
    compass: dict[str, str]  # by the language's letters and by English ones, which Home Assistant gives
    wind: str  # pattern: words that show letters to be a direction
    wind_from: str  # pattern: words that may stand between those and a single letter
    at: str  # joins a date and a time
    signs: dict[str, str]
    fractions: dict[str, str]
    ordinals: dict[str, str]  # the ending after the digits, and CLDR's rule set for it
    abbreviations: dict[str, str]  # never at the end of a sentence
    scales: dict[str, str]  # $5 million
    prefixes: dict[str, str] = field(default_factory=dict)  # where they differ from English
    units: dict[str, str]
    unit_spellings: dict[str, str] = field(default_factory=dict)
    currencies: dict[str, str]  # the everyday names, where CLDR has "US dollars"
    cents: str
    and_cents: str
    also_words: str  # pattern: symbols that are units only where a word could not stand
    after_unit: str  # pattern: words that show that
    labels: str  # pattern: after these, a number and a letter are a name
    masculine: str = "cardinal"  # CLDR's rule set for counting what is not feminine
    feminine: str = "(?!)"  # pattern: the first word of feminine nouns
    things: str = ""  # what a home counts, besides units, where "1" must agree with it
    respellings: dict[str, str] = field(default_factory=dict)  # patterns for units that eSpeak mispronounces
    of_millions: str = ""  # un millón de euros


ENGLISH = Wording(
    decimal="point",
    dot="dot",
    point="point",
    per="per",
    to="to",
    between=("between", "and"),
    score="to",
    game="won|wins?|lost|beat|scores?|draw|drew|tied",
    compass={"N": "north", "E": "east", "S": "south", "W": "west"}
    | {"NE": "northeast", "SE": "southeast", "SW": "southwest", "NW": "northwest"},
    wind="winds?|breezes?|gusts?|heading|bearing",
    wind_from="is|are|will|be|light|strong|blowing|coming|from|out|of|the|to|becoming|shifting|direction",
    at="at",
    signs={
        "-": "minus",
        "+": "plus",
        "±": "plus or minus",
        "*": "times",
        "^": "to the power of",
        "~": "about",
        "<": "less than",
        ">": "more than",
        "≤": "at most",
        "≥": "at least",
    },
    fractions={
        "1/2": "one half",
        "1/3": "one third",
        "2/3": "two thirds",
        "1/4": "one quarter",
        "3/4": "three quarters",
    },
    ordinals={},
    abbreviations={"approx.": "approximately", "incl.": "including", "vs.": "versus"}
    | {"e.g.": "for example", "i.e.": "that is"},
    scales={"k": "thousand", "K": "thousand", "m": "million", "M": "million", "B": "billion", "bn": "billion"}
    | {word: word for word in ("thousand", "million", "billion", "trillion")},
    units={
        "VA": "volt ampere/volt amperes",
        "var": "volt ampere reactive/volt amperes reactive",
        "varh": "volt ampere reactive hour/volt ampere reactive hours",
        "Ah": "ampere hour/ampere hours",
        "dB": "decibel/decibels",
        "dBA": "A-weighted decibel/A-weighted decibels",
        "dBm": "decibel milliwatt/decibel milliwatts",
        "Bq": "becquerel/becquerels",
        "Ci": "curie/curies",
        "ppb": "part per billion/parts per billion",
        "rpm": "revolution per minute/revolutions per minute",
        "inH₂O": "inch of water/inches of water",
        "CCF": "hundred cubic feet",
        "MCF": "thousand cubic feet",
        "p": "particle/particles",
        "thm": "therm/therms",
        "psi": "pound per square inch/pounds per square inch",
        "BTU": "BTU/BTUs",
    },
    unit_spellings={"hr": "h", "hrs": "h", "mins": "min", "secs": "s", "lbs": "lb", "yr": "y", "yrs": "y"},
    currencies={"$": "dollar/dollars", "£": "pound/pounds", "¥": "yen", "₹": "rupee/rupees", "GBP": "penny/pence"},
    cents="cent/cents",
    and_cents="and",
    also_words="in|A",
    after_unit="of|long|wide|tall|high|deep|thick",
    labels="seat|row|gate|room|flat|apartment|class|grade|step|chapter|section|platform|terminal|route|question|figure"
    "|apt|unit|suite|floor|exit|bus|line|form|model|size|iphone",
)

GERMAN = Wording(
    decimal="Komma",
    dot="Punkt",
    point="Punkt",
    per="pro",
    to="bis",
    between=("zwischen", "und"),
    score="zu",
    game=r"gewann|gewinnt|gewonnen|verlor|verliert|verloren|\w*sieg\w*|schlug|endete|(?:end|spiel)stand|unentschieden",
    compass={"N": "Nord", "O E": "Ost", "S": "Süd", "W": "West"}
    | {"NO NE": "Nordost", "SO SE": "Südost", "SW": "Südwest", "NW": "Nordwest"},
    wind="winde?|windrichtung|böen|brise",
    wind_from="ist|kommt|weht|aus|von|auf|richtung",
    at="um",
    signs={
        "-": "minus",
        "+": "plus",
        "±": "plus minus",
        "*": "mal",
        "^": "hoch",
        "~": "etwa",
        "<": "weniger als",
        ">": "mehr als",
        "≤": "höchstens",
        "≥": "mindestens",
    },
    fractions={
        "1/2": "einhalb",
        "1/3": "ein Drittel",
        "2/3": "zwei Drittel",
        "1/4": "ein Viertel",
        "3/4": "drei Viertel",
    },
    ordinals={},
    abbreviations={
        "z. B.": "zum Beispiel",
        "d. h.": "das heißt",
        "u. a.": "unter anderem",
        "ca.": "circa",
        "Nr.": "Nummer",
        "bzw.": "beziehungsweise",
        "ggf.": "gegebenenfalls",
        "evtl.": "eventuell",
        "inkl.": "inklusive",
        "zzgl.": "zuzüglich",
        "bspw.": "beispielsweise",
        "Hr.": "Herr",
    },
    scales=dict.fromkeys(("Mio.", "Mio", "Million", "Millionen"), "Million/Millionen")
    | dict.fromkeys(("Mrd.", "Mrd", "Milliarde", "Milliarden"), "Milliarde/Milliarden"),
    prefixes={"μ": "mikro", "c": "zenti", "d": "dezi", "h": "hekto", "p": "piko"},
    units={
        "VA": "Voltampere",
        "var": "Voltampere reaktiv",
        "varh": "Varstunde/Varstunden",
        "Ah": "Amperestunde/Amperestunden",
        "dB": "Dezibel",
        "dBA": "Dezibel A",
        "dBm": "Dezibel Milliwatt",
        "Bq": "Becquerel",
        "Ci": "Curie",
        "ppb": "Teil pro Milliarde/Teile pro Milliarde",
        "ppm": "Teil pro Million/Teile pro Million",
        "rpm": "Umdrehung pro Minute/Umdrehungen pro Minute",
        "inH₂O": "Zoll Wassersäule",
        "CCF": "mal hundert Kubikfuß",
        "MCF": "mal tausend Kubikfuß",
        "p": "Partikel",
        "thm": "Therm",
        "BTU": "BTU",
    },
    unit_spellings={"Std": "h", "Min": "min", "Sek": "s", "U/min": "rpm", "qm": "m²", "EL": "tbsp", "TL": "tsp"},
    currencies={"$": "Dollar", "£": "Pfund", "¥": "Yen", "₹": "Rupie/Rupien", "GBP": "Penny/Pence", "CHF": "Rappen"},
    cents="Cent",
    and_cents="und",
    also_words="in",
    after_unit="lang|breit|hoch|tief",
    labels="platz|sitz|reihe|raum|zimmer|wohnung|klasse|schritt|kapitel|gleis|nummer|\\w*(?:straße|weg)",
    masculine="cardinal-masculine",
    feminine=r"(?!.*(?:byte|ampere|joule|acre|stone|curie)$).*e|.*ung|.*heit|million|tür|person|nachricht",
    things="Lampe Leuchte Tür Person Nachricht Licht Gerät Fenster Timer Uhr",
    respellings={
        r"(?<=[a-z])(?=ampere|joule|byte|hertz)|(?<=mpere)(?=stunde)": " ",
        r"\b[Aa]mpere\b": "Ampähr",
        r"\b[Jj]oule\b": "Dschuhl",
        r"\bBeaufort\b": "Bofohr",
    },
)

FRENCH = Wording(
    decimal="virgule",
    dot="point",
    point="point",
    per="par",
    to="à",
    between=("entre", "et"),
    score="à",
    game="gagné|perdu|battu|victoire|défaite|score",
    compass={"N": "nord", "E": "est", "S": "sud", "O W": "ouest"}
    | {"NE": "nord-est", "SE": "sud-est", "SO SW": "sud-ouest", "NO NW": "nord-ouest"},
    wind="vents?|rafales?|brise",
    wind_from="est|vient|souffle|de|du|secteur",
    at="à",
    signs={
        "-": "moins",
        "+": "plus",
        "±": "plus ou moins",
        "*": "fois",
        "^": "puissance",
        "~": "environ",
        "<": "moins de",
        ">": "plus de",
        "≤": "au plus",
        "≥": "au moins",
    },
    fractions={"1/2": "un demi", "1/3": "un tiers", "2/3": "deux tiers", "1/4": "un quart", "3/4": "trois quarts"},
    ordinals=dict.fromkeys(("er", "e", "ème", "eme", "ᵉ", "ᵉʳ"), "ordinal-masculine")
    | dict.fromkeys(("re", "ère", "ʳᵉ"), "ordinal-feminine"),
    abbreviations={"p. ex.": "par exemple", "env.": "environ", "c.-à-d.": "c'est-à-dire"},
    scales=dict.fromkeys(("M", "million", "millions"), "million/millions")
    | dict.fromkeys(("Md", "Mds", "milliard", "milliards"), "milliard/milliards")
    | {"k": "mille"},
    prefixes={
        "M": "méga",
        "T": "téra",
        "P": "péta",
        "d": "déci",
        "Mi": "mébi",
        "Ti": "tébi",
        "Pi": "pébi",
        "Zi": "zébi",
    },
    units={
        "VA": "voltampère/voltampères",
        "var": "voltampère réactif/voltampères réactifs",
        "varh": "varheure/varheures",
        "Ah": "ampère-heure/ampères-heures",
        "dB": "décibel/décibels",
        "dBA": "décibel A/décibels A",
        "dBm": "décibel milliwatt/décibels milliwatts",
        "Bq": "becquerel/becquerels",
        "Ci": "curie/curies",
        "ppb": "partie par milliard/parties par milliard",
        "rpm": "tour par minute/tours par minute",
        "inH₂O": "pouce d'eau/pouces d'eau",
        "CCF": "centaine de pieds cubes/centaines de pieds cubes",
        "MCF": "millier de pieds cubes/milliers de pieds cubes",
        "p": "particule/particules",
        "thm": "therm/therms",
        "BTU": "BTU",
    },
    unit_spellings={"ko": "kB", "Ko": "kB", "Mo": "MB", "Go": "GB", "To": "TB", "tr/min": "rpm", "mn": "min", "j": "d"},
    currencies={
        "$": "dollar/dollars",
        "£": "livre/livres",
        "¥": "yen/yens",
        "₹": "roupie/roupies",
        "GBP": "penny/pence",
    },
    cents="centime/centimes",
    and_cents="et",
    also_words="y",
    after_unit="de",
    labels="place|siège|rang|porte|salle|chambre|appartement|classe|étape|chapitre|quai|voie|terminal",
    masculine="cardinal-masculine",
    feminine=r"heure|minute|semaine|.*seconde|.*calorie|once|livre|acre|atmosphère|partie|part|particule|centaine"
    r"|couronne|roupie|lumière|lampe|porte|fenêtre|personne|pièce|prise|alarme",
    things="lumière/lumières lampe/lampes porte/portes fenêtre/fenêtres personne/personnes pièce/pièces prise/prises",
    of_millions="de",
)

SPANISH = Wording(
    decimal="coma",
    dot="punto",
    point="punto",
    per="por",
    to="a",
    between=("entre", "y"),
    score="a",
    game="ganó|perdió|venció|empató|victoria|derrota|marcador",
    compass={"N": "norte", "E": "este", "S": "sur", "O W": "oeste"}
    | {"NE": "noreste", "SE": "sureste", "SO SW": "suroeste", "NO NW": "noroeste"},
    wind="vientos?|rachas?|brisa",
    wind_from="es|sopla|del?|dirección",
    at="a las",
    signs={
        "-": "menos",
        "+": "más",
        "±": "más o menos",
        "*": "por",
        "^": "elevado a",
        "~": "aproximadamente",
        "<": "menos de",
        ">": "más de",
        "≤": "como máximo",
        "≥": "al menos",
    },
    fractions={"1/2": "un medio", "1/3": "un tercio", "2/3": "dos tercios", "1/4": "un cuarto", "3/4": "tres cuartos"},
    ordinals=dict.fromkeys((".º", "º"), "ordinal-masculine")
    | dict.fromkeys((".ª", "ª"), "ordinal-feminine")
    | dict.fromkeys((".er", "er", ".ᵉʳ"), "ordinal-masculine-adjective"),
    abbreviations={
        "p. ej.": "por ejemplo",
        "aprox.": "aproximadamente",
        "núm.": "número",
        "Sr.": "señor",
        "Sra.": "señora",
        "Srta.": "señorita",
        "Dra.": "doctora",
        "Avda.": "avenida",
    },
    scales=dict.fromkeys(("M", "millón", "millones"), "millón/millones") | {"mil": "mil", "k": "mil"},
    prefixes={"m": "mili"},
    units={
        "VA": "voltiamperio/voltiamperios",
        "var": "voltiamperio reactivo/voltiamperios reactivos",
        "varh": "voltiamperio reactivo hora/voltiamperios reactivos hora",
        "Ah": "amperio hora/amperios hora",
        "dB": "decibelio/decibelios",
        "dBA": "decibelio A/decibelios A",
        "dBm": "decibelio milivatio/decibelios milivatio",
        "Bq": "becquerel/becquereles",
        "Ci": "curio/curios",
        "ppb": "parte por mil millones/partes por mil millones",
        "rpm": "revolución por minuto/revoluciones por minuto",
        "inH₂O": "pulgada de agua/pulgadas de agua",
        "CCF": "centena de pies cúbicos/centenas de pies cúbicos",
        "MCF": "millar de pies cúbicos/millares de pies cúbicos",
        "p": "partícula/partículas",
        "thm": "termia/termias",
        "BTU": "BTU",
    },
    unit_spellings={"seg": "s", "hs": "h", "hrs": "h", "cda": "tbsp", "cdas": "tbsp", "cdta": "tsp", "cdtas": "tsp"},
    currencies={
        "$": "dólar/dólares",
        "£": "libra/libras",
        "¥": "yen/yenes",
        "₹": "rupia/rupias",
        "GBP": "penique/peniques",
    }
    | {"EUR": "céntimo/céntimos"},
    cents="centavo/centavos",
    and_cents="con",
    also_words="y|ha|mi",
    after_unit="de",
    labels="asiento|fila|puerta|sala|habitación|piso|clase|paso|capítulo|andén|terminal",
    masculine="cardinal-masculine",
    feminine=r"(?!día$).*a|.*ción|parte|luz",
    things="luz/luces lámpara/lámparas puerta/puertas ventana/ventanas persona/personas persiana/persianas "
    "dispositivo/dispositivos temporizador/temporizadores sensor/sensores",
    of_millions="de",
)

DUTCH = Wording(
    decimal="komma",
    dot="punt",
    point="punt",
    per="per",
    to="tot",
    between=("tussen", "en"),
    score="tegen",
    game="won|wint|gewonnen|verloor|verloren|versloeg|eindstand|uitslag|gelijkspel",
    compass={"N": "noord", "O E": "oost", "Z S": "zuid", "W": "west"}
    | {"NO NE": "noordoost", "ZO SE": "zuidoost", "ZW SW": "zuidwest", "NW": "noordwest"},
    wind="wind|windrichting|windstoten|bries",
    wind_from="is|komt|waait|uit|het",
    at="om",
    signs={
        "-": "min",
        "+": "plus",
        "±": "ongeveer",
        "*": "keer",
        "^": "tot de macht",
        "~": "ongeveer",
        "<": "minder dan",
        ">": "meer dan",
        "≤": "hoogstens",
        "≥": "minstens",
    },
    fractions={"1/2": "een half", "1/3": "een derde", "2/3": "twee derde", "1/4": "een kwart", "3/4": "driekwart"},
    ordinals=dict.fromkeys(("e", "de", "ste"), "ordinal"),
    abbreviations={
        "bijv.": "bijvoorbeeld",
        "d.w.z.": "dat wil zeggen",
        "o.a.": "onder andere",
        "ca.": "circa",
        "incl.": "inclusief",
        "excl.": "exclusief",
        "nr.": "nummer",
        "dhr.": "de heer",
        "mevr.": "mevrouw",
    },
    scales={"mln": "miljoen", "miljoen": "miljoen", "mld": "miljard", "miljard": "miljard"},
    units={
        "°": "graad/graden",
        "VA": "voltampère",
        "var": "voltampère reactief",
        "varh": "var-uur",
        "Ah": "ampère-uur",
        "dB": "decibel",
        "dBA": "decibel A",
        "dBm": "decibel milliwatt",
        "Bq": "becquerel",
        "Ci": "curie",
        "ppb": "deel per miljard/delen per miljard",
        "rpm": "omwenteling per minuut/omwentelingen per minuut",
        "inH₂O": "inch waterkolom",
        "CCF": "keer honderd kubieke voet",
        "MCF": "keer duizend kubieke voet",
        "p": "deeltje/deeltjes",
        "thm": "therm",
        "BTU": "BTU",
    },
    unit_spellings={"u": "h", "km/u": "km/h", "tpm": "rpm", "el": "tbsp", "tl": "tsp"},
    currencies={"$": "dollar", "£": "pond", "¥": "yen", "₹": "roepie", "GBP": "penny/pence"},
    cents="cent",
    and_cents="en",
    also_words="in|u",
    after_unit="lang|breed|hoog|diep",
    labels="stoel|rij|gate|kamer|zaal|klas|groep|stap|hoofdstuk|spoor|perron|nummer|\\w*(?:straat|weg|laan)",
    respellings={
        r"joule(?=s?\b)": " zjoel",
        r"byte(?=s?\b)": "bijt",
        r"\binch(?:es)?\b": "intsj",
        r"\b[Bb]eaufort\b": "bo-fòr",
    },
)

WORDINGS = {"en": ENGLISH, "de": GERMAN, "fr": FRENCH, "es": SPANISH, "nl": DUTCH}
