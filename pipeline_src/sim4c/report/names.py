"""How studies, methods and data sets are called on the page."""

STUDIES = {
    "meta_continual": "Meta-continual learning",
    "replay": "SiM4C with replay methods",
    "few_shot": "EN-MAML and few-shot learning",
}
METHODS = {
    "sim4c": "SiM4C",
    "anml": "ANML",
    "oml": "OML",
    "oml-improved": "Improved OML",
    "octant": "Octant (ours)",
    "untrained": "Untrained trunk",
    "finetune": "Fine-tuning",
    "joint": "JOINT",
    "sgd": "SGD",
    "er": "ER",
    "er+sim4c": "ER + SiM4C",
    "gem": "GEM",
    "agem": "A-GEM",
    "icarl": "iCaRL",
    "fdr": "FDR",
    "gss": "GSS",
    "hal": "HAL",
    "der": "DER",
    "der+sim4c": "DER + SiM4C",
    "derpp": "DER++",
    "derpp+sim4c": "DER++ + SiM4C",
    "er-ace": "ER-ACE",
    "mer": "MER",
    "la-maml": "La-MAML",
    "derpp+average": "Averaged DER++ (ours)",
    "siamese": "Siamese Nets",
    "matching": "Matching Nets",
    "statistician": "Neural Statistician",
    "memory-module": "Memory Module",
    "meta-network": "Meta Networks",
    "protonet": "Prototypical Networks",
    "reptile": "Reptile",
    "fomaml": "First-order MAML",
    "maml++": "MAML++",
    "maml": "MAML",
    "en-maml": "EN-MAML",
}
OTHERS = {
    "omniglot": "Omniglot",
    "mini-imagenet": "Mini-ImageNet",
    "s-cifar10": "S-CIFAR-10",
    "s-tiny-imagenet": "S-Tiny-ImageNet",
    "p-mnist": "P-MNIST",
    "r-mnist": "R-MNIST",
    "s-mnist": "S-MNIST",
    "class-il": "Class-IL",
    "task-il": "Task-IL",
    "domain-il": "Domain-IL",
    "adam": "Adam",
    "ncm": "NCM",
    "lda": "LDA",
}


def title(name: str) -> str:
    return (STUDIES | METHODS | OTHERS).get(name, name)
