" The one public function of inline completions, for both editors.

function! misar#ghost#is_shown() abort
  return has('nvim') ? luaeval('require("misar.ghost").is_shown() and 1 or 0') : misar#suggestion#is_shown()
endfunction
