"""The example turns of the embedded model's prompts, as data.

Every language has the same examples in the same order, so a message in one can be shown with its answer in another.
The model borrows the examples' wording, so the questions are phrased to suit nearly any topic.
"""

from dataclasses import dataclass

EMOJIS = ("🍅", "💍", "🎸")


@dataclass(frozen=True)
class Examples:
    language: str
    # Lower-case names and codes by which a caller may ask for the language.
    aliases: tuple[str, ...]
    messages: tuple[str, str, str]
    titles: tuple[str, str, str]
    tags: tuple[str, str, str]
    # For the first two messages. Each further token is one more that a slow machine must read.
    questions: tuple[tuple[str, ...], tuple[str, ...]]
    # Pairs of a category and its tip.
    tips: tuple[tuple[str, str], ...]
    # Frequent words, which tell apart the languages that share the Latin alphabet.
    common_words: str = ""


ENGLISH = Examples(
    language="English",
    aliases=("en", "eng", "english", "英文", "英语"),
    messages=(
        "The tomato plants on my balcony have yellow leaves. What am I doing wrong?",
        "can you help me write a speech for my sister's wedding",
        "I want to learn guitar but have never played. Where do I start?",
    ),
    titles=("Yellow Leaves on Tomato Plants", "Sister's Wedding Speech", "Learning Guitar from Scratch"),
    tags=("tomatoes, gardening, plant care", "wedding, speech, writing", "guitar, music, learning"),
    questions=(
        ("How often should I water tomatoes?", "Which fertilizer suits tomatoes?", "Should I remove yellow leaves?"),
        ("What should a wedding speech include?", "How do I open a speech?", "What are common speech mistakes?"),
    ),
    tips=(
        ("gardening", "Water plants early in the morning, so that less is lost to evaporation."),
        ("photography", "Have people face a window when you take their portrait, for softer light."),
    ),
    common_words="the i my is are to of and for with what how why can do you it",
)

CHINESE = Examples(
    language="Chinese",
    aliases=("zh", "zho", "chinese", "mandarin", "中文", "简体中文", "繁體中文", "汉语"),
    messages=(
        "阳台上种的番茄叶子发黄了，是什么原因？",
        "下个月姐姐结婚，帮我写一段婚礼致辞",
        "我想学乐器，完全没有基础，吉他和钢琴哪个容易？",
    ),
    titles=("阳台番茄叶子发黄的原因", "给姐姐写婚礼致辞", "零基础学吉他还是钢琴"),
    tags=("番茄, 种植, 阳台", "婚礼, 致辞, 写作", "吉他, 钢琴, 乐器"),
    questions=(
        ("种番茄需要注意什么？", "如何选择合适的肥料？", "如何预防番茄病虫害？"),
        ("婚礼致辞应该包括哪些内容？", "如何写好婚礼致辞？", "婚礼致辞有哪些常见错误？"),
    ),
    tips=(
        ("园艺", "尽量在早晨给植物浇水，以减少水分蒸发。"),
        ("摄影", "使用自然光拍摄人像，可以让照片更柔和。"),
    ),
)

JAPANESE = Examples(
    language="Japanese",
    aliases=("ja", "jpn", "japanese", "日本語"),
    messages=(
        "ベランダのトマトの葉が黄色くなりました。なぜですか？",
        "姉の結婚式のスピーチを書いてください",
        "ギターを始めたいのですが、何からやればいいですか？",
    ),
    titles=("トマトの葉が黄色くなる原因", "姉の結婚式のスピーチ", "ギターの始め方"),
    tags=("トマト, 園芸, ベランダ", "結婚式, スピーチ, 文章", "ギター, 音楽, 初心者"),
    questions=(
        ("トマト栽培の注意点は？", "肥料の選び方は？", "病気を防ぐ方法は？"),
        ("スピーチに必要な内容は？", "スピーチのコツは？", "よくある失敗は？"),
    ),
    tips=(
        ("園芸", "水やりは朝にすると、蒸発を減らせます。"),
        ("写真", "自然光で撮ると、柔らかい写真になります。"),
    ),
)

SPANISH = Examples(
    language="Spanish",
    aliases=("es", "spa", "spanish", "español"),
    messages=(
        "Los tomates de mi balcón tienen las hojas amarillas, ¿qué hago mal?",
        "Mi hermana se casa, ayúdame a escribir un discurso",
        "Quiero aprender a tocar la guitarra, ¿por dónde empiezo?",
    ),
    titles=("Hojas amarillas en los tomates", "Discurso de boda", "Aprender guitarra desde cero"),
    tags=("tomates, jardinería, plantas", "boda, discurso, escritura", "guitarra, música, aprendizaje"),
    questions=(
        ("¿Cada cuánto se riegan los tomates?", "¿Qué abono es mejor?", "¿Debo quitar las hojas amarillas?"),
        ("¿Qué debe incluir un discurso de boda?", "¿Cómo empiezo el discurso?", "¿Qué errores debo evitar?"),
    ),
    tips=(
        ("jardinería", "Riega las plantas por la mañana para que se evapore menos agua."),
        ("fotografía", "Haz los retratos junto a una ventana para tener una luz más suave."),
    ),
    common_words="el la los las mi es un una que qué cómo cuál dónde para por con del y puedo quiero desde muy tengo",
)

GERMAN = Examples(
    language="German",
    aliases=("de", "deu", "german", "deutsch"),
    messages=(
        "Meine Tomaten auf dem Balkon haben gelbe Blätter. Was mache ich falsch?",
        "Meine Schwester heiratet, hilf mir bei der Rede",
        "Ich möchte Gitarre lernen. Wie fange ich an?",
    ),
    titles=("Gelbe Blätter an Tomaten", "Rede zur Hochzeit", "Gitarre lernen für Anfänger"),
    tags=("Tomaten, Garten, Pflanzen", "Hochzeit, Rede, Schreiben", "Gitarre, Musik, Lernen"),
    questions=(
        ("Wie oft gießt man Tomaten?", "Welcher Dünger ist geeignet?", "Soll ich gelbe Blätter entfernen?"),
        ("Was gehört in eine Hochzeitsrede?", "Wie beginne ich die Rede?", "Welche Fehler sollte ich vermeiden?"),
    ),
    tips=(
        ("Garten", "Gieße Pflanzen am Morgen, damit weniger Wasser verdunstet."),
        ("Fotografie", "Fotografiere Porträts am Fenster, damit das Licht weicher ist."),
    ),
    common_words="der die das ich mein meine meinen ist ein eine und wie warum nicht für mit kann sehr wird beim habe",
)

ALL = (ENGLISH, CHINESE, JAPANESE, SPANISH, GERMAN)
