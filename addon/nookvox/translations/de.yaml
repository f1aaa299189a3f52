configuration:
  model:
    name: Modell für die Spracherkennung
    description: >-
      auto wählt das genaueste Whisper-Modell, das auf diesem Rechner schnell genug ist. Möglich sind auch tiny, base,
      small, ein Repository auf Hugging Face oder ein Ordner wie /share/nookvox/my-model.
  voice:
    name: Standardstimme
    description: Die Piper-Stimme, die bereitgehalten wird. Jeder Assistent kann trotzdem eine andere wählen.
  learn_home:
    name: Namen dieses Zuhauses lernen
    description: Korrigiert knapp Verhörtes zu den Namen freigegebener Geräte, Bereiche und Etagen. Sie bleiben auf diesem Rechner.
  end_silence_seconds:
    name: Pause, die einen Befehl beendet
    description: In Sekunden. Erhöhe sie, wenn du unterbrochen wirst. Bei 0 bestimmt Home Assistant das Ende.
  end_by_meaning:
    name: Ende am Sinn erkennen
    description: >-
      Antwortet früher, wenn ein Befehl vollständig ist, und wartet sonst länger. Schalte es aus, wenn du meist mit
      einem Sprachmodell sprichst.
  threshold:
    name: Schwelle für das Aktivierungswort
    description: Für Satelliten, die ihren Ton hierher senden. Senke sie, wenn das Wort überhört wird; erhöhe sie bei Fehlauslösungen.
  debug:
    name: Ausführliches Protokoll
    description: Protokolliert jeden Schritt, auch das Gehörte.
network:
  10300/tcp: Wyoming, für andere Rechner. Home Assistant braucht den Port nicht.
