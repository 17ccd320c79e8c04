# Bundles web/ in `folder`, with the libraries that its lock file pins, and lists the results in the variable `result`.
function(smidge_bundle_web folder result)
  set(web ${PROJECT_SOURCE_DIR}/web)
  set(recipe ${web}/package.json ${web}/package-lock.json ${web}/bundle.mjs)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${folder}/node_modules/.package-lock.json DEPENDS ${recipe} WORKING_DIRECTORY ${folder}
                     COMMAND ${CMAKE_COMMAND} -E copy ${recipe} .
                     COMMAND ${NPM} ci --omit=dev --ignore-scripts --no-audit --no-fund --loglevel=error VERBATIM)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${web}/src/*)
  set(bundles report.js report.css studio.js studio.css)
  list(TRANSFORM bundles PREPEND ${folder}/)
  add_custom_command(OUTPUT ${bundles} DEPENDS ${sources} ${folder}/node_modules/.package-lock.json
                     WORKING_DIRECTORY ${folder} COMMAND ${NODE} bundle.mjs ${web} VERBATIM)
  set(${result} ${bundles} PARENT_SCOPE)
endfunction()
