# Bash completion for abide. It asks the command for its verbs, options and conventions.
# shellcheck shell=bash

# Prints the words that may follow $3 on a line of the verb $2. None leaves the word to files.
_abide_candidates() {
    local abide=$1 verb=$2 previous=$3 word=$4
    case $verb,$previous,$word in
    ,*,-*) echo --help --manual --version ;;
    ,*) "$abide" --help | awk '/^  [a-z]/ { print $1 }' ;;
    *,*,-*)
        echo --help
        "$abide" "$verb" --help | grep '^  -' | cut -c -26 | grep -oE -e '--[a-z-]+'
        ;;
    *,-c,* | *,--convention,* | *,--from,* | *,--to,* | conventions,conventions,*)
        echo host
        "$abide" conventions | awk '{ print $1 }'
        ;;
    *,--emit,*) "$abide" "$verb" --help | awk '/^  --emit / { print $2 }' ;;
    esac
}

_abide() {
    local word=$2 previous=$3 verb=
    ((COMP_CWORD > 1)) && verb=${COMP_WORDS[1]}
    # Bash cuts --emit=asm into three words.
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    mapfile -t COMPREPLY < <(
        compgen -W "$(_abide_candidates "$1" "$verb" "$previous" "$word" 2>/dev/null)" -- "$word"
    )
}

complete -o default -F _abide abide
