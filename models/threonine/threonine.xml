<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level3/version1/core" level="3" version="1">
  <model id="threonine">
    <listOfCompartments>
      <compartment id="cell" spatialDimensions="3" size="1" units="litre" constant="true"/>
    </listOfCompartments>
    <listOfSpecies>
      <species id="aspp" name="aspartyl phosphate" compartment="cell" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="asa" name="aspartate semialdehyde" compartment="cell" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="hs" name="homoserine" compartment="cell" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="hsp" name="phosphohomoserine" compartment="cell" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="asp" name="aspartate" compartment="cell" initialConcentration="2" hasOnlySubstanceUnits="false" boundaryCondition="true" constant="false"/>
      <species id="atp" name="ATP" compartment="cell" initialConcentration="5" hasOnlySubstanceUnits="false" boundaryCondition="true" constant="false"/>
      <species id="adp" name="ADP" compartment="cell" initialConcentration="0.5" hasOnlySubstanceUnits="false" boundaryCondition="true" constant="false"/>
      <species id="nadph" name="NADPH" compartment="cell" initialConcentration="0.6" hasOnlySubstanceUnits="false" boundaryCondition="true" constant="false"/>
      <species id="nadp" name="NADP" compartment="cell" initialConcentration="0.3" hasOnlySubstanceUnits="false" boundaryCondition="true" constant="false"/>
      <species id="phos" name="phosphate" compartment="cell" initialConcentration="5" hasOnlySubstanceUnits="false" boundaryCondition="true" constant="false"/>
      <species id="thr" name="threonine" compartment="cell" initialConcentration="2" hasOnlySubstanceUnits="false" boundaryCondition="true" constant="false"/>
    </listOfSpecies>
    <listOfReactions>
      <reaction id="AK" name="aspartate kinase" reversible="true" fast="false">
        <listOfReactants>
          <speciesReference species="asp" stoichiometry="1" constant="true"/>
          <speciesReference species="atp" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="aspp" stoichiometry="1" constant="true"/>
          <speciesReference species="adp" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <listOfModifiers>
          <modifierSpeciesReference sboTerm="SBO:0000020" species="thr"/>
        </listOfModifiers>
      </reaction>
      <reaction id="ASD" name="aspartate semialdehyde dehydrogenase" reversible="true" fast="false">
        <listOfReactants>
          <speciesReference species="aspp" stoichiometry="1" constant="true"/>
          <speciesReference species="nadph" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="asa" stoichiometry="1" constant="true"/>
          <speciesReference species="nadp" stoichiometry="1" constant="true"/>
          <speciesReference species="phos" stoichiometry="1" constant="true"/>
        </listOfProducts>
      </reaction>
      <reaction id="HDH" name="homoserine dehydrogenase" reversible="true" fast="false">
        <listOfReactants>
          <speciesReference species="asa" stoichiometry="1" constant="true"/>
          <speciesReference species="nadph" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="hs" stoichiometry="1" constant="true"/>
          <speciesReference species="nadp" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <listOfModifiers>
          <modifierSpeciesReference sboTerm="SBO:0000020" species="thr"/>
        </listOfModifiers>
      </reaction>
      <reaction id="HK" name="homoserine kinase" reversible="true" fast="false">
        <listOfReactants>
          <speciesReference species="hs" stoichiometry="1" constant="true"/>
          <speciesReference species="atp" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="hsp" stoichiometry="1" constant="true"/>
          <speciesReference species="adp" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <listOfModifiers>
          <modifierSpeciesReference sboTerm="SBO:0000020" species="thr"/>
        </listOfModifiers>
      </reaction>
      <reaction id="TSY" name="threonine synthase" reversible="true" fast="false">
        <listOfReactants>
          <speciesReference species="hsp" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="thr" stoichiometry="1" constant="true"/>
          <speciesReference species="phos" stoichiometry="1" constant="true"/>
        </listOfProducts>
      </reaction>
    </listOfReactions>
  </model>
</sbml>
