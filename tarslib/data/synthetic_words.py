"""The synthetic library's vocabulary: each theme's adjectives and nouns, the commonest first."""

THEMES = {
    "Astronomy": (
        "stellar lunar cosmic galactic interplanetary infrared celestial dwarf",
        "planets orbits telescopes comets quasars nebulae asteroids eclipses pulsars meteors supernovae "
        "satellites constellations craters observatories moons",
    ),
    "Oceans": (
        "marine coastal tidal abyssal saline pelagic tropical submerged",
        "corals whales reefs lagoons dolphins estuaries sharks fisheries waves seabirds sponges turtles "
        "mangroves trenches shoals atolls",
    ),
    "Genetics": (
        "hereditary recessive mitochondrial cellular embryonic dominant somatic cloned",
        "genes chromosomes mutations proteins genomes enzymes alleles ribosomes plasmids codons "
        "nucleotides phenotypes telomeres peptides introns lineages",
    ),
    "Computing": (
        "parallel digital recursive encrypted virtual concurrent binary wireless",
        "algorithms compilers databases processors networks servers caches protocols queries programs "
        "routers threads kernels browsers registers packets",
    ),
    "Economics": (
        "monetary fiscal financial corporate competitive global insolvent wholesale",
        "markets prices banks wages tariffs auctions taxes pensions investors recessions mortgages "
        "currencies exports budgets monopolies subsidies",
    ),
    "Music": (
        "melodic rhythmic choral acoustic baroque tonal improvised lyrical",
        "symphonies violins chords operas pianos orchestras ballads sonatas drums guitars fugues singers "
        "concertos flutes anthems trumpets",
    ),
    "Medicine": (
        "clinical chronic cardiac surgical viral acute immune diabetic",
        "patients vaccines tumours therapies hospitals infections antibiotics symptoms nurses arteries "
        "doses transplants fevers allergies lungs biopsies",
    ),
    "Climate": (
        "polar atmospheric seasonal arid humid alpine frozen torrid",
        "glaciers droughts storms emissions monsoons clouds floods aerosols heatwaves hurricanes forecasts "
        "winds blizzards wildfires temperatures icebergs",
    ),
    "Archaeology": (
        "ancient roman neolithic medieval buried bronze imperial nomadic",
        "tombs temples ruins pyramids coins inscriptions settlements mosaics dynasties relics fortresses "
        "statues scrolls shrines vases chariots",
    ),
    "Language": (
        "bilingual phonetic semantic spoken grammatical lexical foreign colloquial",
        "verbs dialects vowels sentences accents metaphors pronouns syllables idioms dictionaries "
        "translations alphabets consonants suffixes proverbs nouns",
    ),
    "Farming": (
        "organic rural irrigated fertile perennial arable pastoral ripe",
        "crops soils harvests orchards seeds pesticides vineyards herds cereals meadows tractors weeds "
        "greenhouses potatoes dairies ploughs",
    ),
    "Cities": (
        "urban suburban municipal residential congested metropolitan civic walkable",
        "streets bridges railways buses neighbourhoods commuters parks towers tunnels bicycles tenants "
        "highways trams squares airports sewers",
    ),
}
COMMON_WORDS = "study results method analysis evidence model survey effects approach review theory measures"
LINKS = "and of in for from among without beyond"
