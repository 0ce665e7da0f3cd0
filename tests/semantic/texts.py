"""Model-written requests on three topics. Few of them share a word that matters."""

ENGLISH = {
    "delivery": [
        "My parcel has not arrived",
        "The courier never came to my house",
        "Where is the package that was shipped last week?",
        "Shipping is taking far too long",
        "The postman left my box with a neighbour",
        "Can I track the shipment?",
        "The package was delivered to the wrong address",
        "When will the courier bring my order?",
    ],
    "password": [
        "I forgot my password",
        "I cannot log in to my account",
        "How do I reset my login credentials?",
        "The sign-in page rejects my username",
        "Locked out after three failed login attempts",
        "Please send a new passcode so that I can sign in",
        "My password is not accepted any more",
        "Two-factor authentication blocks my access",
    ],
    "cooking": [
        "How long should I roast a chicken?",
        "A simple recipe for tomato soup",
        "Bake the cake in a hot oven",
        "Which spices go with lamb stew?",
        "Fry the onions in butter",
        "My bread dough does not rise",
        "Boil the pasta in salted water",
        "A recipe for grilled fish with herbs",
    ],
}
FRENCH = {
    "delivery": [
        "Mon colis n'est pas arrivé",
        "Le livreur n'est jamais venu chez moi",
        "La livraison du colis est trop lente",
        "Le paquet a été livré à la mauvaise adresse",
        "Où est le colis que vous avez expédié ?",
    ],
    "password": [
        "J'ai oublié mon mot de passe",
        "Je ne peux pas me connecter à mon compte",
        "Comment réinitialiser le mot de passe de mon compte ?",
        "Mon identifiant de connexion est refusé",
        "Le mot de passe de mon compte est bloqué",
    ],
    "cooking": [
        "Une recette de soupe à la tomate",
        "Faites cuire le gâteau au four",
        "Faites revenir les oignons dans le beurre",
        "Une recette de poulet rôti au four",
        "Quelles épices pour une recette de ragoût ?",
    ],
}
CHINESE = {
    "delivery": [
        "我的包裹还没有送到",
        "快递员一直没有来",
        "包裹的运输太慢了",
        "快递把包裹送错了地址",
        "我想查询快递的物流",
    ],
    "password": [
        "我忘记了密码",
        "我无法登录我的账户",
        "怎样重置账户的密码",
        "登录时用户名被拒绝",
        "密码错误导致账户被锁定",
    ],
    "cooking": [
        "番茄汤的简单做法",
        "用烤箱烤蛋糕",
        "用黄油炒洋葱",
        "烤鸡的做法和食谱",
        "炖羊肉的食谱要放什么香料",
    ],
}


def rows_of(*languages):
    pairs = [(text, label) for texts in languages for label in texts for text in texts[label]]
    return [
        {"id": f"d{number:02}", "text": text, "label": label} for number, (text, label) in enumerate(pairs)
    ]
