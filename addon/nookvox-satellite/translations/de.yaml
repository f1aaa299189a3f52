configuration:
  name:
    name: Name
    description: So nennt sich der Satellit.
  wake_word_name:
    name: Aktivierungswörter
    description: okay_nabu, hey_jarvis, hey_mycroft, hey_rhasspy, alexa oder der Name eines Modells in /share/nookvox/wake-words.
  threshold:
    name: Schwelle für das Aktivierungswort
    description: Senke sie, wenn das Wort überhört wird; erhöhe sie bei Fehlauslösungen. Die Webseite zeigt den Wert, während du sprichst.
  mic_volume_multiplier:
    name: Verstärkung des Mikrofons
    description: 1 ändert nichts, 2 verdoppelt.
  snd_volume_multiplier:
    name: Verstärkung des Lautsprechers
    description: 1 ändert nichts, 0.5 halbiert.
  chime:
    name: Signalton
    description: Spielt beim Aktivierungswort einen kurzen Ton. Du musst ihn nicht abwarten.
  follow_up:
    name: Rückfragen
    description: Hört nach einer Antwort, die eine Frage stellt, ohne Aktivierungswort wieder zu.
  home_assistant_link:
    name: Verbindung zu Home Assistant
    description: ESPHome bietet Musik, Lautstärke und die Wahl des Aktivierungsworts. Mit both werden beide angeboten, bis du eine hinzufügst.
  debug:
    name: Ausführliches Protokoll
    description: Protokolliert jeden Schritt, auch das Gehörte.
