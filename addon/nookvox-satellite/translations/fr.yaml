configuration:
  name:
    name: Nom
    description: Le nom que se donne le satellite.
  wake_word_name:
    name: Mots d'activation
    description: okay_nabu, hey_jarvis, hey_mycroft, hey_rhasspy, alexa, ou le nom d'un modèle de /share/nookvox/wake-words.
  threshold:
    name: Seuil du mot d'activation
    description: Baissez-le si le mot est manqué ; montez-le contre les faux réveils. La page web trace le score pendant que vous parlez.
  mic_volume_multiplier:
    name: Gain du microphone
    description: 1 ne change rien, 2 le double.
  snd_volume_multiplier:
    name: Gain du haut-parleur
    description: 1 ne change rien, 0.5 le réduit de moitié.
  chime:
    name: Signal sonore
    description: Joue un son bref au mot d'activation. Inutile de l'attendre.
  follow_up:
    name: Questions de suivi
    description: Après une réponse qui pose une question, écoute de nouveau sans mot d'activation.
  home_assistant_link:
    name: Liaison avec Home Assistant
    description: ESPHome offre la musique, le volume et le choix du mot d'activation. Avec both, les deux sont proposées jusqu'à ce que vous en ajoutiez une.
  debug:
    name: Journal détaillé
    description: Consigne chaque étape, y compris ce qui a été entendu.
