configuration:
  model:
    name: Modèle de reconnaissance vocale
    description: >-
      auto choisit le modèle Whisper le plus précis qui soit assez rapide sur cet ordinateur. Vous pouvez aussi indiquer
      tiny, base, small, un dépôt Hugging Face ou un dossier tel que /share/nookvox/my-model.
  voice:
    name: Voix par défaut
    description: La voix Piper qui reste prête. Chaque assistant peut en choisir une autre.
  learn_home:
    name: Apprendre les noms de la maison
    description: Corrige les mots mal entendus d'après les noms des appareils exposés, des pièces et des étages. Ils restent sur cet ordinateur.
  end_silence_seconds:
    name: Pause qui termine une commande
    description: En secondes. Augmentez-la si l'on vous coupe la parole. Avec 0, Home Assistant décide de la fin.
  end_by_meaning:
    name: Terminer selon le sens
    description: >-
      Répond plus tôt quand une commande est complète, et attend davantage sinon. Désactivez-le si vous parlez surtout
      à un modèle de langage.
  threshold:
    name: Seuil du mot d'activation
    description: Pour les satellites qui envoient leur son ici. Baissez-le si le mot est manqué ; montez-le contre les faux réveils.
  debug:
    name: Journal détaillé
    description: Consigne chaque étape, y compris ce qui a été entendu.
network:
  10300/tcp: Wyoming, pour d'autres ordinateurs. Home Assistant n'en a pas besoin.
