// A bare start-up of node is the unit of several figures.
