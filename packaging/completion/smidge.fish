function __smidge_completions
    set -l words (commandline --current-process --cut-at-cursor --tokenize)
    set -l typed (commandline --current-token --cut-at-cursor)
    $words[1] --complete $words[2..] "$typed" 2>/dev/null
end
complete -c smidge -n '__smidge_completions | string length -q' --no-files -a '(__smidge_completions)'
